# The twelve 1- to 3-grams of characters in a window of five, and label transitions.
U00:%x[-2,0]
U01:%x[-1,0]
U02:%x[0,0]
U03:%x[1,0]
U04:%x[2,0]
U05:%x[-2,0]/%x[-1,0]
U06:%x[-1,0]/%x[0,0]
U07:%x[0,0]/%x[1,0]
U08:%x[1,0]/%x[2,0]
U09:%x[-2,0]/%x[-1,0]/%x[0,0]
U10:%x[-1,0]/%x[0,0]/%x[1,0]
U11:%x[0,0]/%x[1,0]/%x[2,0]
B

# Runs of character classes, as in a dose or a value after a name.
Ushape-0:%x[-2,1]/%x[-1,1]/%x[0,1]
Ushape-1:%x[0,1]/%x[1,1]/%x[2,1]

# Dictionary matches, how they meet, and the characters beside them.
Ulexicon-0:%x[0,2]
Ulexicon-1:%x[-1,2]/%x[0,2]
Ulexicon-2:%x[0,2]/%x[1,2]
Ulexicon-3:%x[-1,0]/%x[0,2]
Ulexicon-4:%x[0,2]/%x[1,0]

# What the name that may start here ends in.
Uending-0:%x[0,3]
Uending-1:%x[0,0]/%x[0,3]
Uending-2:%x[-1,0]/%x[0,3]

# The clause's last character, alone and with the character before this one.
Uclause-0:%x[0,4]
Uclause-1:%x[-1,0]/%x[0,4]

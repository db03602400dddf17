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

# A feature in a window of five: pos, radical, index, and any that has no file of its own.
Upos-0:%x[-2,1]
Upos-1:%x[-1,1]
Upos-2:%x[0,1]
Upos-3:%x[1,1]
Upos-4:%x[2,1]

# A feature in a window of five: pos, radical, index, and any that has no file of its own.
Uradical-0:%x[-2,2]
Uradical-1:%x[-1,2]
Uradical-2:%x[0,2]
Uradical-3:%x[1,2]
Uradical-4:%x[2,2]

# The type is the same across a window, so one value says it all.
Utype-0:%x[0,3]

# A feature in a window of five: pos, radical, index, and any that has no file of its own.
Uindex-0:%x[-2,4]
Uindex-1:%x[-1,4]
Uindex-2:%x[0,4]
Uindex-3:%x[1,4]
Uindex-4:%x[2,4]

# Runs of character classes, as in a dose or a value after a name.
Ushape-0:%x[-2,5]/%x[-1,5]/%x[0,5]
Ushape-1:%x[0,5]/%x[1,5]/%x[2,5]

# Dictionary matches, how they meet, and the characters beside them.
Ulexicon-0:%x[0,6]
Ulexicon-1:%x[-1,6]/%x[0,6]
Ulexicon-2:%x[0,6]/%x[1,6]
Ulexicon-3:%x[-1,0]/%x[0,6]
Ulexicon-4:%x[0,6]/%x[1,0]

# What the name that may start here ends in.
Uending-0:%x[0,7]
Uending-1:%x[0,0]/%x[0,7]
Uending-2:%x[-1,0]/%x[0,7]

# The clause's last character, alone and with the character before this one.
Uclause-0:%x[0,8]
Uclause-1:%x[-1,0]/%x[0,8]

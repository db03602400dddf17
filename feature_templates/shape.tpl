# Runs of character classes, as in a dose or a value after a name.
U0:%x[-2,1]/%x[-1,1]/%x[0,1]
U1:%x[0,1]/%x[1,1]/%x[2,1]

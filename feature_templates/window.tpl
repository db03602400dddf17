# A feature in a window of five: pos, radical, index, and any that has no file of its own.
U0:%x[-2,1]
U1:%x[-1,1]
U2:%x[0,1]
U3:%x[1,1]
U4:%x[2,1]

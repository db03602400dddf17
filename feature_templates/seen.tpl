# Mentions seen in training, how they meet, and the characters beside them.
U0:%x[0,1]
U1:%x[-1,1]/%x[0,1]
U2:%x[0,1]/%x[1,1]
U3:%x[-1,0]/%x[0,1]
U4:%x[0,1]/%x[1,0]

# What the name that may start here ends in.
U0:%x[0,1]
U1:%x[0,0]/%x[0,1]
U2:%x[-1,0]/%x[0,1]

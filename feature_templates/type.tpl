# The type is the same across a window, so one value says it all.
U0:%x[0,1]

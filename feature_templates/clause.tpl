# The clause's last character, alone and with the character before this one.
U0:%x[0,1]
U1:%x[-1,0]/%x[0,1]

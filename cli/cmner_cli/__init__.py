"""The `cmner` command: a file a command, with no logic of its own."""

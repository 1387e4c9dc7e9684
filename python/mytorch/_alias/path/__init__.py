"""The folder that the alias puts on `sys.path`. It is a package only so that it is installed."""

"""The config commands that need a folder on this machine."""

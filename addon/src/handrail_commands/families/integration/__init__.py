"""The integrations that were set up in the UI."""

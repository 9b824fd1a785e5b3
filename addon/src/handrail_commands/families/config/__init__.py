"""YAML files and config checks."""

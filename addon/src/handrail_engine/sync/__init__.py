"""Compares and merges a home's config with a local folder's. It writes nothing."""

"""A local folder that is kept in step with a home: its files, its git history, its last sync."""

"""Brings old syntax up to date, where that changes nothing of what the config means.

- `old_keys` finds the old keys of triggers and steps, and `respelling` rewrites them.
- `legacy_fields` says what a legacy template entity becomes, `legacy_text` writes that, and
  `legacy_moves` puts it under `template:`.
"""

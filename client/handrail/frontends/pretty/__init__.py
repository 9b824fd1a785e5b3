"""Answers as a person sees them at a terminal, drawn with `rich`. Nothing else imports it."""

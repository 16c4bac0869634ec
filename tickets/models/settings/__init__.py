"""A project's settings. Each is declared once, as a field in groups.py."""

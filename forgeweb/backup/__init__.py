"""Copies of what cannot be made again. docs/operating.md gives the restore."""

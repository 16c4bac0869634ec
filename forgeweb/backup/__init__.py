"""Backs up the database, the keys and unmerged work. docs/operating.md explains how to restore them."""

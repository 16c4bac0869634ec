"""Photographs a pull request's pages, on its base and with its change."""

"""Runs a project's setup, gates and proof of tests."""

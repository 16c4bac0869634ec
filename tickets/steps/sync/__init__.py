"""Reads a host's issues, board and base branch, and delivers the outbox."""

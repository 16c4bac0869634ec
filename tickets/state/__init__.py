"""Changes to rows that must go together, such as a status and its event."""

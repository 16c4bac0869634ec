"""What an agent is given besides the ticket's own text."""

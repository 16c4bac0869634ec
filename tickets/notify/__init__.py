"""Tells the owner what happened: the outbox, and the channels that it is emptied into."""

class Refused(Exception):
    """What the owner asked for cannot be done. The message is one line, with the cause and the remedy."""

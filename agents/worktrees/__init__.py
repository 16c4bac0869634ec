"""The folders in which agents work: building them from a private ref, saving them to it, and removing them."""

"""A pull request's change: read from git, vetted, and found on the base."""

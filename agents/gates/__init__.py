"""A project's gates, the commands that a change must pass: running them, proposing them, and their coverage."""

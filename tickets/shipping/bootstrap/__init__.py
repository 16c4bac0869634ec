"""Sets a repository up for Forge: labels, branches, CI, dependency updates, releases and protection."""

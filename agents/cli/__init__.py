"""The agent CLIs that Forge can drive: Claude Code, Codex, and any shell command."""

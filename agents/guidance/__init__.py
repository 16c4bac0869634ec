"""What a repository tells its agents: instructions, skills, subagents and MCP servers. All is read from one commit."""

"""From a worktree, through the agent and the gates, to a pull request."""

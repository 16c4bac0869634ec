"""Runs coding agents and a project's commands on git worktrees. It knows no ticket and no Django."""

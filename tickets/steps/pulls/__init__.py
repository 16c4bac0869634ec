"""Takes an open pull request through CI, review and the merge."""

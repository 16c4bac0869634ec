"""Pure decisions. Nothing here imports Django or does I/O."""

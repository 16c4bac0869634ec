"""What a step runs on: its job, its context, paths, workers and agent runs."""

"""The keeper: a small parent process for each run, which kills the run's whole process tree at the end."""

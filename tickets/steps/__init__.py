"""The work that has effects, one module for each step. Any step may run twice."""

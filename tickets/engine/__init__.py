"""The tick, which plans and starts steps, and the runner of one step."""

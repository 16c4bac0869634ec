"""Sample projects, worked by a scripted agent, to show Forge without an account."""

SCRIPTED = "scripted"  # their model's name, by which the pages label them

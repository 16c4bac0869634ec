"""Sample projects, worked by a scripted agent, to show Forge without an account."""

SCRIPTED = "scripted"  # the sample projects' model name, by which the pages recognise them

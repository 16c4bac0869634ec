"""Steps that belong to a project or a machine, and to no ticket."""

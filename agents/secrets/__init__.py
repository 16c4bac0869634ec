"""Finds credentials in text and masks them: those that Forge holds, and others by their shape."""

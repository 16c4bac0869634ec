"""What the owner can do. Pages, commands and the admin all call it."""

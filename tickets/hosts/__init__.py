"""Code hosts, behind the one interface in base.py. registry.py lists them."""

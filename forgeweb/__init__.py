import sys

# httpx imports its own command line if it can, and with that click, pygments and rich: up to 5 MB in each process.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

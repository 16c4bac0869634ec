def usd(amount: float | None) -> str:
    return "cost unknown" if amount is None else f"${amount:,.2f}"


def duration(seconds: float) -> str:
    """Formats seconds as `45s`, `3m`, `2h 5m` or `1d 23h`. app.js has a copy, which must match."""
    whole = max(int(seconds), 0)
    minutes, hours = whole // 60, whole // 3600
    if not hours:
        return f"{minutes}m" if minutes else f"{whole}s"
    return f"{hours}h {minutes % 60}m" if hours < 24 else f"{hours // 24}d {hours % 24}h"


def age(seconds: float) -> str:
    """One unit, for "… ago". It changes to days late, so that it is never half the truth."""
    return f"{int(seconds // 3600)}h" if 3600 <= seconds < 3 * 86400 else duration(seconds).split()[0]

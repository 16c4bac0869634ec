def usd(amount: float | None) -> str:
    return "cost unknown" if amount is None else f"${amount:,.2f}"


def duration(seconds: float) -> str:
    """Formats seconds as `45s`, `3m`, `2h 5m` or `4d`. app.js has a copy, which must match."""
    whole = max(int(seconds), 0)
    minutes, hours = whole // 60, whole // 3600
    if not hours:
        return f"{minutes}m" if minutes else f"{whole}s"
    return f"{hours}h {minutes % 60}m" if hours < 24 else f"{hours // 24}d"

"""GitHub: github.com, data-residency tenants and Enterprise Server."""

from tickets.hosts.github.host import GitHub

__all__ = ["GitHub"]

"""The first migration imports this validator from here."""

from tickets.channel_urls.services import validate_urls

__all__ = ["validate_urls"]

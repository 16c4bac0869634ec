"""The first migration imports `validate_urls` from this module."""

from tickets.channel_urls.services import validate_urls

__all__ = ["validate_urls"]

"""The Apprise URLs that name notification channels: splitting, validating and masking them."""

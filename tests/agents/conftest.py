from tests.support.sandboxes import confined, owner, restricted, sandbox, tls, unconfined

__all__ = ["confined", "owner", "restricted", "sandbox", "tls", "unconfined"]

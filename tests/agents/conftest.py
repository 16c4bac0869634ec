from tests.support.sandboxes import confined, owner, sandbox, unconfined

__all__ = ["confined", "owner", "sandbox", "unconfined"]

"""What the owner can do with a ticket, under the import path that other programs use. The code is in owner/."""

from tickets.owner.actions import *  # noqa: F403

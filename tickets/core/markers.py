"""The hidden marker by which Forge recognises its own comments and issues on a host."""

import re

MARKER = "<!-- forge:"
REBASE_REQUEST = re.compile(rf"@\S+ rebase\s+{MARKER}rebase [\w ]+ -->")  # a bot needs its command to come first


def is_forges_own(comment: str) -> bool:
    """Only a marker at the very start counts: a person may quote one of Forge's comments."""
    return comment.lstrip().startswith(MARKER) or bool(REBASE_REQUEST.fullmatch(comment.strip()))

"""Each line of the log starts with the ticket or project whose step wrote it, and holds no secret."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from agents.secrets.redaction import redact

_subject = ContextVar("subject", default="")


@contextmanager
def about(subject: str) -> Iterator[None]:
    token = _subject.set(subject)
    try:
        yield
    finally:
        _subject.reset(token)


def name_subject(record: logging.LogRecord) -> bool:
    """A filter that gives each record the attribute `subject`."""
    subject = _subject.get()
    is_named = not subject or record.getMessage().startswith((f"{subject}:", f"{subject} "))
    record.subject = "" if is_named else f"{subject}: "
    return True


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))

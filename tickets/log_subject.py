"""Puts the name of the ticket or project at the start of each line that is logged during its step."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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

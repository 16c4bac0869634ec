"""Replaces NULs in query parameters. PostgreSQL refuses a NUL in any text, stored or searched for; SQLite does not."""

from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.dispatch import receiver


@receiver(connection_created)
def replace_nuls(connection: BaseDatabaseWrapper, **signal: Any) -> None:
    if connection.vendor == "postgresql" and _without_nuls not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _without_nuls)


def _without_nuls(execute: Any, sql: str, params: Any, many: bool, context: Any) -> Any:
    return execute(sql, _clean(params), many, context)


def _clean(value: Any) -> Any:
    if type(value) in (list, tuple):  # a bulk insert passes each column as an array
        return type(value)(map(_clean, value))
    return value.replace("\0", "\N{REPLACEMENT CHARACTER}") if isinstance(value, str) and "\0" in value else value

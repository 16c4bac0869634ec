"""Holds SQLite to the limits of PostgreSQL's columns, so that a scenario need not run on both to meet them."""

from django.db import DataError, models
from django.db.backends.base.operations import BaseDatabaseOperations


def enforce(monkeypatch):
    for field_class in (models.CharField, models.IntegerField):
        monkeypatch.setattr(field_class, "get_db_prep_save", _checked, raising=False)


def _checked(field, value, connection):
    stored = models.Field.get_db_prep_save(field, value, connection)
    if isinstance(stored, str) and field.max_length and len(stored) > field.max_length:
        raise DataError(f"{field} holds {field.max_length} characters, and got {len(stored)}")
    if isinstance(stored, int):
        lowest, highest = BaseDatabaseOperations.integer_field_ranges[field.get_internal_type()]
        if not lowest <= stored <= highest:
            raise DataError(f"{field} cannot hold {stored}")
    return stored

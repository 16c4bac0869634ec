"""Writes a database of today's format, as SQL, for every later Forge to open: `python -m tests.formats.make`.

The file is named for the newest migration. Run this for each release that has a new one, and keep the older files.
"""

import os
import sqlite3
import uuid
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import django

os.environ.update(DJANGO_SETTINGS_MODULE="tests.settings", FORGE_TEST_DATABASE="sqlite")
django.setup()

from django.conf import settings  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import connection, models  # noqa: E402
from django.db.migrations.loader import MigrationLoader  # noqa: E402

from tests.forgeweb.pages import scene  # noqa: E402
from tests.formats.contents import KEY, SECRET, own_models  # noqa: E402
from tickets.models import Project, Ticket  # noqa: E402
from tickets.models.fields import EncryptedField  # noqa: E402
from tickets.notify.channels import webpush  # noqa: E402

MERGES_KEPT = 2
# A subclass comes before its parent.
SAMPLES = {
    models.BinaryField: b"\x89PNG",
    EncryptedField: SECRET,
    models.BooleanField: True,
    models.DateTimeField: datetime(2026, 1, 2, 3, 4, tzinfo=UTC),
    models.DateField: date(2026, 1, 2),
    models.TimeField: time(3, 4),
    models.DurationField: timedelta(minutes=5),
    models.UUIDField: uuid.UUID(int=1),
    models.FloatField: 1.5,
    models.IntegerField: 7,
    models.SlugField: "sample",
    models.CharField: "sample",
    models.TextField: "Sample text, l'été",
}


def a_row(model):
    """Its first, or a new one with a sample in each column that has no default."""
    if row := model.objects.order_by("pk").first():
        return row
    fields = [field for field in model._meta.concrete_fields if not (field.has_default() or field.auto_created)]
    return model.objects.create(**{field.name: sample(field) for field in fields})


def sample(field):
    if field.is_relation:
        return field.related_model.objects.order_by("pk").first() if field.null else a_row(field.related_model)
    if field.choices:
        return field.choices[0][0]
    value = next(value for kind, value in SAMPLES.items() if isinstance(field, kind))
    return value[: field.max_length] if isinstance(value, str) else value


def fill():
    scene.build()
    merged = Ticket.objects.filter(status="merged").order_by("pk")
    Ticket.objects.filter(pk__in=[t.pk for t in merged[MERGES_KEPT:] if t.title in scene.MERGED]).delete()
    Project.objects.update(token=SECRET, webhook_secret=SECRET)
    webpush.public_key()
    for model in own_models():
        a_row(model)


def main():
    settings.SECRET_KEY = KEY
    call_command("migrate", verbosity=0)
    fill()
    [(_, newest)] = MigrationLoader(None).graph.leaf_nodes("tickets")
    file = Path(__file__).with_name(f"{newest}.sql")
    statements = sqlite3.connect(connection.settings_dict["NAME"]).iterdump()
    file.write_text("".join(f"{statement}\n" for statement in statements), encoding="utf-8")
    print(file)


if __name__ == "__main__":
    main()

"""Pictures of pages and of image files. They are in the database, so that every worker and every backup has them."""

import hashlib

from django.db import models


class Picture(models.Model):
    """It is named by its content, so its address never shows anything else. Housekeeping deletes an unused one."""

    digest = models.CharField(max_length=64, primary_key=True)
    media_type = models.CharField(max_length=20)
    content = models.BinaryField()

    def __str__(self) -> str:
        return f"Picture {self.digest[:8]}"

    @classmethod
    def of(cls, content: bytes, media_type: str = "image/webp") -> "Picture":
        """It is not saved."""
        return cls(hashlib.sha256(content).hexdigest(), media_type, content)

    @classmethod
    def keep(cls, *pictures: "Picture | None") -> None:
        """Call it inside `locked()`, with the rows that use them."""
        for picture in filter(None, pictures):
            Picture.objects.bulk_create([picture], ignore_conflicts=True)

    @classmethod
    def unused(cls) -> models.QuerySet["Picture"]:
        found = cls.objects.all()
        for use in cls._meta.get_fields(include_hidden=True):
            if isinstance(use, models.ManyToOneRel):
                users = models.QuerySet[models.Model](use.field.model).filter(**{use.field.name: models.OuterRef("pk")})
                found = found.exclude(models.Exists(users))
        return found


def picture_column() -> "models.ForeignKey[Picture | None, Picture | None]":
    return models.ForeignKey(Picture, models.DO_NOTHING, null=True, blank=True, related_name="+")

from django.db import models


class SignInLink(models.Model):
    """An unused sign-in link. Only its digest is kept, so a copy of the database signs nobody in."""

    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Sign-in link until {self.expires_at}"


class Finding(models.Model):
    """One of `doctor`'s findings from the last check in Settings. It is kept so that showing it calls no host."""

    level = models.CharField(max_length=10)
    subject = models.TextField()
    text = models.TextField()
    checked_at = models.DateTimeField()

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}"

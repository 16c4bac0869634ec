from django.db import models


class SignInLink(models.Model):
    """A link that has not been used. Only its digest is kept, so a copy of the database signs nobody in."""

    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Sign-in link until {self.expires_at}"

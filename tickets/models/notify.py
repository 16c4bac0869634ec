"""The owner's notification preferences, Web Push subscriptions, and the outbox of notifications."""

from datetime import UTC, datetime, time, timedelta, tzinfo
from functools import cache
from typing import Any, Self
from zoneinfo import ZoneInfo, available_timezones

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db import models
from django.utils import timezone

from tickets.channel_urls.services import validate_urls
from tickets.channel_urls.text import remember_secrets, split_urls
from tickets.models.fields import EncryptedField


@cache
def _zone_names() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones()}


def _zone_name(written: str) -> str:
    return _zone_names().get(written.strip().replace(" ", "_").casefold(), "")


def validate_time_zone(written: str) -> None:
    if not _zone_name(written):
        raise ValidationError("There is no such time zone. Write it like Europe/Paris or America/New_York.")


class Preferences(models.Model):
    """The owner's notification preferences. There is one row: use `load()`."""

    apprise_urls = EncryptedField(
        "channels", blank=True, validators=[validate_urls], help_text="Apprise URLs, such as ntfys://ntfy.sh/TOPIC"
    )
    notify_approval = models.BooleanField("a change needs approval", default=True)
    notify_blocked = models.BooleanField("a ticket is blocked or has a question", default=True)
    notify_merged = models.BooleanField("a change has merged", default=True)
    notify_paused = models.BooleanField("Forge has paused itself", default=True)
    notify_trouble = models.BooleanField("a fault keeps coming back", default=True)
    time_zone = models.CharField(
        max_length=64,
        blank=True,
        validators=[validate_time_zone],
        help_text="Such as Europe/Paris. Empty for the machine's own",
    )
    quiet_hours = models.BooleanField(default=False, help_text="Hold notifications, and then send one digest")
    quiet_start = models.TimeField("from", default=time(22))
    quiet_end = models.TimeField("until", default=time(7))
    heartbeat_url = EncryptedField(
        "heartbeat URL",
        blank=True,
        validators=[URLValidator(["http", "https"], message="Give an http:// or https:// address.")],
        help_text="Requested every minute while Forge runs, so that a monitor notices when it stops",
    )
    heartbeat_at = models.DateTimeField(null=True, editable=False, help_text="When the next one is due")
    heartbeat_error = models.TextField(blank=True, editable=False)

    class Meta:
        verbose_name_plural = "preferences"

    def __str__(self) -> str:
        return "Preferences"

    def save(self, *args: Any, **kwargs: Any) -> None:
        now = timezone.now()
        self.pk, self.apprise_urls = 1, "\n".join(self.urls)
        self.time_zone = self.time_zone and _zone_name(self.time_zone)
        self.heartbeat_at, self.heartbeat_error = now if self.heartbeat_url else None, ""
        super().save(*args, **kwargs)
        Notification.objects.waiting().filter(held=True).update(due_at=now)  # the quiet hours may have changed

    @classmethod
    def load(cls) -> Self:
        preferences = cls.objects.first() or cls(pk=1)
        for url in (*preferences.urls, preferences.heartbeat_url):
            remember_secrets(url)
        return preferences

    def clean(self) -> None:
        if self.quiet_hours and self.quiet_start == self.quiet_end:
            raise ValidationError({"quiet_end": "Quiet hours begin and end at the same time. Change one of the two."})

    @property
    def clock_zone(self) -> tzinfo:
        """The owner's, or else this machine's."""
        return self.zone or timezone.get_default_timezone()

    @property
    def urls(self) -> list[str]:
        return split_urls(self.apprise_urls)

    @property
    def zone(self) -> ZoneInfo | None:
        """The owner's time zone. None means the machine's own, as it is for `datetime.astimezone`."""
        name = self.time_zone and _zone_name(self.time_zone)
        return ZoneInfo(name) if name else None

    def wants(self, topic: "Notification.Topic") -> bool:
        return bool(getattr(self, f"notify_{topic}"))

    def quiet_until(self, now: datetime) -> datetime | None:
        """When the quiet hours around `now` end. Instants are compared, so a change of the clocks cannot split them."""
        if not self.quiet_hours:
            return None
        today = now.astimezone(self.zone).date()
        for first_day in (today - timedelta(days=1), today):
            last_day = first_day + timedelta(days=self.quiet_end < self.quiet_start)
            start = datetime.combine(first_day, self.quiet_start, self.zone).astimezone(UTC)
            end = datetime.combine(last_day, self.quiet_end, self.zone).astimezone(UTC)
            if start <= now < end:
                return end
        return None


class PushKey(models.Model):
    """A single row: the VAPID key that signs Web Push messages."""

    private_key = EncryptedField()

    def __str__(self) -> str:
        return "VAPID key"


class PushSubscription(models.Model):
    """A browser that takes Web Push messages."""

    digest = models.CharField(max_length=64, unique=True, help_text="A hash of the encrypted endpoint, to find it by")
    endpoint = EncryptedField()
    p256dh = models.TextField()
    auth = EncryptedField()
    device = models.CharField(max_length=100, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return self.device or f"Browser {self.pk}"


class NotificationQuerySet(models.QuerySet["Notification"]):
    def waiting(self) -> Self:
        return self.filter(due_at__isnull=False)


class Notification(models.Model):
    """The outbox: one message for one destination."""

    class Topic(models.TextChoices):
        """The topics, in the order of a digest: what needs the owner comes first."""

        APPROVAL = "approval", "To approve"
        BLOCKED = "blocked", "Blocked"
        PAUSED = "paused", "Paused"
        TROUBLE = "trouble", "In trouble"
        MERGED = "merged", "Merged"
        TEST = "test", "Test"

    destination = models.CharField(max_length=32, db_index=True, help_text="Its key, which gives no secret away")
    topic = models.CharField(max_length=10, choices=Topic)
    title = models.TextField()
    body = models.TextField()
    path = models.TextField(help_text="The page that it opens")
    held = models.BooleanField(default=False, help_text="It met the quiet hours, and goes in their digest")
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True, help_text="Empty once finished")
    tries = models.PositiveIntegerField(default=0)
    tried_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True, help_text="Why the last try failed")

    objects = NotificationQuerySet.as_manager()

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return self.title

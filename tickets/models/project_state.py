"""What Forge remembers about a project while it works. The owner edits none of it."""

from django.db import models
from django.utils import timezone


class PollingState(models.Model):
    """When Forge next polls the host, and how far it has read."""

    sync_at = models.DateTimeField(default=timezone.now, editable=False)  # the next poll of the issues
    synced_to = models.DateTimeField(
        null=True, editable=False, help_text="When issues were last read, by the host's clock"
    )
    full_sync_at = models.DateTimeField(default=timezone.now, editable=False)  # the next poll of unchanged issues too
    pulls_at = models.DateTimeField(default=timezone.now, editable=False)  # the next poll of bots' pull requests
    pulls_read_to = models.DateTimeField(null=True, editable=False)  # as `synced_to`, for those pull requests
    paced_until = models.DateTimeField(null=True, editable=False)  # no poll before this, to stay within a rate limit

    class Meta:
        abstract = True


class FailureState(models.Model):
    """What has been going wrong, which makes Forge back off or pause the project."""

    problem = models.TextField(blank=True, editable=False)  # why the host cannot be used now
    failures = models.PositiveIntegerField(default=0, editable=False)  # polls that failed in a row
    quiet_until = models.DateTimeField(null=True, editable=False)  # the end of the host's rate limit
    blocks_in_a_row = models.PositiveIntegerField(default=0, editable=False)  # tickets that ended up blocked

    class Meta:
        abstract = True


class BaseBranchState(models.Model):
    """Whether the base branch passes its checks."""

    base_checked = models.CharField(max_length=64, blank=True, editable=False)  # the last commit with a known result
    base_failures = models.TextField(blank=True, editable=False)  # the checks that failed on it, one a line
    base_failed_gates = models.BooleanField(default=False, editable=False)  # those checks are gates, and not CI's
    base_overruled = models.CharField(max_length=64, blank=True, editable=False)  # a red commit that the owner let pass
    gates_failed_on = models.CharField(max_length=64, blank=True, editable=False)  # the last commit with red gates
    watch_base_until = models.DateTimeField(null=True, editable=False)  # the base's CI is polled after a merge

    class Meta:
        abstract = True


class TrainState(models.Model):
    """Whether merge trains work here."""

    class TrainOffer(models.TextChoices):
        OPEN = "open"
        ANSWERED = "answered"

    train_obstacle = models.TextField(blank=True, editable=False)  # what the owner was last told against them
    no_trains_until = models.DateTimeField(null=True, editable=False)
    train_blames = models.PositiveIntegerField(default=0, editable=False)  # riders set apart since the last one landed
    train_offer = models.CharField(max_length=10, choices=TrainOffer, blank=True, editable=False)  # in the Inbox

    class Meta:
        abstract = True


class RecipeState(models.Model):
    """Which of `setup`, `gates` and `test_command` are still Forge's own guesses."""

    proposed = models.TextField(blank=True, editable=False)  # their names, until a trial passes or the owner sets one

    class Meta:
        abstract = True


class ReleaseState(models.Model):
    """The last release that Forge made."""

    released = models.CharField(max_length=100, blank=True, editable=False)  # its tag
    release_url = models.TextField(blank=True, editable=False)

    class Meta:
        abstract = True

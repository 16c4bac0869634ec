"""A pull request's columns, grouped by what replaces them. They are all in one table."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

from tickets.core.checks import CI
from tickets.core.ci import StandIn
from tickets.core.waiting import ForHost, ForPerson, ForUpdate, Waiting
from tickets.models.fields import choices, lines

# A row of format 1 can have several of these set, and then the first counts.
WAITING_COLUMNS: dict[type[Waiting], str] = {ForUpdate: "awaits", ForPerson: "held_reason", ForHost: "refusal"}
WAITS_FOR_A_PERSON = models.Q(ci_needs_person=True) | ~models.Q(held_reason="")


class Content(models.Model):
    """The change that is judged, and the judgements on it. New content replaces all of these at once.

    `content` is the head that last brought new content. It stays as it is across Forge's own updates that touch the
    same paths and lines. The verdict and the approval name it, so they carry over to those updates and to nothing else.
    """

    class Scan(models.TextChoices):
        CLEAN = "clean", "none found"
        PARTIAL = "partial", "none found, but a file was too large to scan"
        FOUND = "found", "something looks like a credential"

    content = models.CharField(max_length=64)
    earlier_heads = models.TextField(blank=True, help_text="Those between `content` and the present head")
    reviewed_content = models.CharField(max_length=64, blank=True)
    approved_content = models.CharField(max_length=64, blank=True)
    owner_reason = models.TextField(blank=True, help_text="Why the owner must decide, whatever the merge setting")
    reply = models.TextField(blank=True, help_text="Why the agent changed nothing after it was sent back")
    scan = models.CharField(max_length=10, choices=Scan, blank=True, help_text="The result of the scan for secrets")
    ci_is_absent = models.BooleanField(default=False, help_text="No check started, so the owner must decide")
    approved_by = models.CharField(max_length=255, blank=True, help_text="Whose approval on the host was taken")
    other_approvers = models.TextField(blank=True, help_text="Who has approved it on the host, and is no approver")
    previewed_with = models.CharField(max_length=64, blank=True, help_text="A digest of the preview's settings")
    preview_note = models.TextField(blank=True, help_text="Why pictures are missing, with a command's output")
    preview_breaks = models.TextField(blank=True, help_text="What works on the base, and not with the change")
    verdicts_missed = models.PositiveSmallIntegerField(default=0)
    replayed = models.BooleanField(default=False)
    queued_at = models.DateTimeField(null=True, blank=True)
    rides_alone = models.BooleanField(default=False, help_text="It boards no merge train any more")

    class Meta:
        abstract = True

    @property
    def is_reviewed(self) -> bool:
        return self.reviewed_content == self.content

    @property
    def other_approver_logins(self) -> list[str]:
        return lines(self.other_approvers)


class Clocks(models.Model):
    """When the host was last asked about it, and how long it has waited."""

    seen_at = models.DateTimeField(default=timezone.now)
    poll_at = models.DateTimeField(default=timezone.now)
    revision = models.CharField(max_length=64, blank=True, help_text="A digest of what the last look showed")
    revised_at = models.DateTimeField(default=timezone.now)
    read_all_at = models.DateTimeField(default=timezone.now, help_text="The next look that goes beyond the digest")
    ci_since = models.DateTimeField(default=timezone.now)
    ci_waits_used = models.PositiveSmallIntegerField(default=0)
    idle_since = models.DateTimeField(null=True, blank=True)
    in_line_since = models.DateTimeField(null=True, blank=True, help_text="It has waited only for its turn")

    class Meta:
        abstract = True


class Head(Clocks):
    """What is known of the branch's newest commit. A new head replaces all of these at once."""

    head = models.CharField(max_length=64)
    updating_to = models.CharField(max_length=64, blank=True, help_text="A clean update that may have been pushed")
    updating_onto = models.CharField(max_length=64, blank=True, help_text="Where `updating_to` leaves its base")
    approval_stood = models.BooleanField(default=False, help_text="The approval on the host outlasted this push")
    conflicted = models.BooleanField(default=False)
    ci = models.CharField("CI", max_length=10, choices=choices(CI), default=CI.PENDING)
    ci_summary = models.TextField(blank=True)
    ci_report = models.TextField(blank=True, help_text="The failed jobs and the ends of their logs")
    ci_remarks = models.TextField(blank=True, help_text="How the checks fared that decide nothing")
    ci_excused = models.BooleanField(default=False, help_text="Its failed checks failed on the base too")
    ci_needs_person = models.BooleanField(default=False)
    stand_in = models.CharField(
        max_length=10, choices=choices(StandIn), blank=True, help_text="Why the gates stand in for the host's CI"
    )
    rerun_jobs = models.TextField(blank=True, help_text="This head's failed jobs that were run once more")
    green_since = models.DateTimeField(null=True, blank=True)
    enqueued = models.BooleanField(default=False)
    dequeued = models.BooleanField(default=False, help_text="Forge took it out of the host's merge queue")
    merged_onto = models.CharField(max_length=64, blank=True, help_text="The base's tip at the last try to merge")
    merge_at = models.DateTimeField(null=True, blank=True)
    suspected = models.BooleanField(default=False, help_text="It was in the shortest merge train that turned red")
    update_due = models.BooleanField(default=False, help_text="It has left a merge train, and must be tested alone")
    follows = models.ForeignKey(
        "tickets.PullRequest",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="It conflicts with that one",
    )

    # The stored form of `waiting`, which is how to read and write them.
    awaits = models.TextField(blank=True, help_text="What will bring it up to date, where Forge may not push")
    held_reason = models.TextField(blank=True)
    refusal = models.TextField(blank=True)

    class Meta:
        abstract = True

    @property
    def waiting(self) -> Waiting | None:
        stored = ((kind, getattr(self, column)) for kind, column in WAITING_COLUMNS.items())
        return next((kind(reason) for kind, reason in stored if reason), None)

    @waiting.setter
    def waiting(self, waiting: Waiting | None) -> None:
        for kind, column in WAITING_COLUMNS.items():
            setattr(self, column, waiting.reason if isinstance(waiting, kind) else "")

    @property
    def time_idle(self) -> timedelta:
        return timezone.now() - self.idle_since if self.idle_since else timedelta()


class Remarks(models.Model):
    """What people and CI have said about it, whatever its head."""

    refused_content = models.CharField(max_length=64, blank=True, help_text="What a person sent back")
    requests_answered = models.TextField(blank=True, help_text="People's reviews that have armed a repair")
    last_note_shown = models.PositiveBigIntegerField(
        default=0, help_text="The newest note that the pushed work knew of"
    )
    objection = models.TextField(blank=True, help_text="Quotes the comments that the pushed work did not know of")
    objection_stands = models.BooleanField(default=False, help_text="The owner has yet to answer the objection")
    addressed_at = models.DateTimeField(null=True, blank=True, help_text="The last word that awaits the developer")
    discussed_by = models.TextField(blank=True, help_text="Who has called the developer since the last approval")
    last_discussed = models.TextField(blank=True, help_text="Quotes the last of their comments")
    approvals_used = models.TextField(blank=True, help_text="Approvals on the host that can count no more")
    approvals_are_stale = models.BooleanField(default=False, help_text="Those that the next look finds do not count")
    hold = models.TextField(blank=True, help_text="The label or the draft state that holds it")
    owner_saw = models.CharField(max_length=64, blank=True, help_text="The head that the owner last looked at")
    owner_saw_fork = models.CharField(max_length=64, blank=True)
    owner_saw_content = models.CharField(max_length=64, blank=True)
    sent_back_with = models.TextField(blank=True, help_text="The owner's note on that head")
    repairs_since = models.TextField(blank=True, help_text="Why else an agent has worked on it since, one a line")
    had_checks = models.BooleanField(default=False, help_text="CI has run for one of its heads")
    approvers = models.TextField(blank=True, help_text="Who had approved it on the host before Forge's updates")
    approvers_for = models.CharField(max_length=64, blank=True, help_text="The commit of the last of them")
    dismissed_approvers = models.TextField(blank=True, help_text="Those who must approve again because of an update")
    conflict_turn = models.DateTimeField(null=True, blank=True, help_text="Its place among changes that conflict")
    seconds_in_line = models.FloatField(default=0, help_text="How long it has waited only for its turn")

    class Meta:
        abstract = True

    @property
    def discussers(self) -> list[str]:
        return lines(self.discussed_by)

"""A ticket's columns, grouped by subject. They are all in one table."""

from django.db import models

from tickets.core.evidence import Proof
from tickets.core.lifecycle import Budget, Cause, Repair, Stage
from tickets.core.packages import scope_of
from tickets.models.fields import choices, lines
from tickets.models.project import Budgets


class IssueCopy(models.Model):
    """The issue as the host last showed it. Sync acts on differences from this."""

    class BoardVerdict(models.TextChoices):
        ACCEPTED = "accepted"  # holds until the card leaves Todo
        REFUSED = "refused"  # holds until its people are trusted

    url = models.TextField(blank=True)
    author = models.CharField(max_length=255, blank=True)
    labels = models.TextField(blank=True)
    issue_open = models.BooleanField(default=True)
    text_digest = models.CharField(max_length=64, blank=True)
    last_labelling = models.CharField(max_length=100, blank=True)
    refused_labelling = models.CharField(
        max_length=100, blank=True, help_text="A labelling that counts once its people are trusted"
    )
    pull_labellings = models.TextField(blank=True, help_text="Those that have handed its pull request to Forge")
    board_move = models.CharField(max_length=100, blank=True, help_text="The last move of its card to Todo")
    board_verdict = models.CharField(
        max_length=10, choices=BoardVerdict, blank=True, help_text="Whether that move was made by a trusted person"
    )

    class Meta:
        abstract = True

    @property
    def label_names(self) -> list[str]:
        return lines(self.labels)

    @property
    def used_labellings(self) -> list[str]:
        return lines(self.pull_labellings)

    @property
    def scope(self) -> list[str]:
        """The packages that its labels confine it to."""
        return scope_of(self.label_names)

    def has_label(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.label_names)


class Dependencies(models.Model):
    """The tickets that this one starts after."""

    depends_on = models.TextField(blank=True, help_text="The tickets that must merge first")
    waived = models.TextField(blank=True, help_text="The dependencies that the owner will not wait for")
    order_is_read = models.BooleanField(default=False, help_text="Whether `depends_on` is up to date with the host")
    dead_end = models.TextField(blank=True, help_text="Why its dependencies will never be met")

    class Meta:
        abstract = True

    @property
    def awaited(self) -> list[str]:
        """A number for a ticket of its own project, and any other as its text names it."""
        return [other for other in lines(self.depends_on) if other not in lines(self.waived)]


class Workplace(models.Model):
    """Where its work is, and who has it."""

    worker = models.ForeignKey("tickets.Worker", models.SET_NULL, null=True, blank=True, related_name="tickets")
    slot = models.PositiveSmallIntegerField(null=True, blank=True)
    has_work = models.BooleanField(default=False, help_text="Its worker has saved work on it")
    taken_over = models.BooleanField(default=False)
    handed_back = models.BooleanField(default=False, help_text="What the owner changed is still to be listed")
    owners_commits = models.TextField(blank=True, help_text="Commits made during a takeover, and not yet pushed")

    class Meta:
        abstract = True


class Planning(models.Model):
    """The plan that the owner approves before any work begins, if one is wanted."""

    plan_first = models.BooleanField(default=False, help_text="The owner asked for a plan when they wrote it")
    planning = models.BooleanField(default=False, help_text="Its developer plans, and what it writes is dropped")
    plan = models.TextField(blank=True, help_text="The approved plan")

    class Meta:
        abstract = True


class DueWork(models.Model):
    """The piece of development that is due, if any."""

    stage = models.CharField(max_length=10, choices=choices(Stage), blank=True)
    repair = models.CharField(max_length=10, choices=choices(Repair), blank=True)
    feedback = models.TextField(blank=True, help_text="What the repair must act on")
    person_asked = models.BooleanField(default=False, help_text="The repair may end with a reply and no change")
    setback = models.TextField(blank=True, help_text="Why the last run's work was not accepted")

    class Meta:
        abstract = True

    @property
    def armed_repair(self) -> Repair | None:
        return Repair(self.repair) if self.repair else None


class WorkSoFar(models.Model):
    """What development has produced, and the commits that it rests on."""

    session = models.CharField(max_length=36, blank=True, help_text="The conversation that was interrupted")
    commit_message = models.TextField(blank=True)
    pr_body = models.TextField(blank=True)
    preview_paths = models.TextField(blank=True, help_text="More pages that the developer named for the preview")
    last_note_shown = models.PositiveBigIntegerField(
        default=0, help_text="The newest note that the developer was given"
    )
    unposted_reply = models.TextField(blank=True, help_text="The developer's words, until its work is pushed")
    before_docs = models.CharField(max_length=64, blank=True, help_text="The files as the docs pass found them")
    documented = models.TextField(blank=True, help_text="The files that docs passes have changed")
    conflicts = models.TextField(blank=True, help_text="Files and folders that git could not merge")
    conflicted_tree = models.CharField(
        max_length=64, blank=True, help_text="The files as the conflicting merge left them"
    )
    unresolved = models.TextField(blank=True, help_text="Conflicts that the owner must look at")
    fork = models.CharField(max_length=64, blank=True, help_text="The commit of the base that the work is built on")
    next_fork = models.CharField(
        max_length=64, blank=True, help_text="The commit that the work may have been moved onto"
    )
    known_tip = models.CharField(max_length=64, blank=True, help_text="The pushed commit that the work includes")
    pushing = models.CharField(max_length=64, blank=True, help_text="A commit that may have been pushed")

    class Meta:
        abstract = True


class Evidence(models.Model):
    """What Forge established about its change, and the files that it was established on."""

    proof = models.CharField(max_length=10, choices=choices(Proof), blank=True)
    proof_detail = models.TextField(blank=True)
    coverage = models.FloatField(null=True, blank=True, help_text="Percent of the new lines")
    evidence_tree = models.CharField(max_length=64, blank=True)

    class Meta:
        abstract = True

    @property
    def evidence(self) -> list[str]:
        """One line for each fact."""
        proof = self.proof and f"Tests: {self.proof}. {self.proof_detail.splitlines()[0]}"
        coverage = "" if self.coverage is None else f"Coverage: the tests run {self.coverage:.0f}% of the new lines."
        return [fact for fact in (proof, coverage) if fact]


class BlockDetails(models.Model):
    """Why it is blocked, and what is to be done about that. Every change of status resets these."""

    cause = models.CharField(max_length=10, choices=choices(Cause), blank=True)
    options = models.TextField(blank=True, help_text="The answers that the agent offered")
    waits_for = models.ForeignKey("tickets.Ticket", models.SET_NULL, null=True, blank=True, related_name="waiters")
    triage_at = models.DateTimeField(null=True, blank=True)
    triage_trigger = models.TextField(blank=True)
    reason_before_wait = models.TextField(blank=True, help_text="Its reason before triage had it wait for another")
    branch_found = models.CharField(max_length=64, blank=True, help_text="The tip of another's branch of its name")

    class Meta:
        abstract = True

    @property
    def offered_answers(self) -> list[str]:
        return lines(self.options)


class BackOff(models.Model):
    """A step that failed, and when it is tried again."""

    not_before = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True)
    failed_step = models.CharField(max_length=20, blank=True)
    failures = models.PositiveIntegerField(default=0, help_text="Steps that failed in a row")
    faults = models.PositiveIntegerField(default=0, help_text="The failures that were no outage")

    class Meta:
        abstract = True


class Spending(Budgets):
    """How much of each budget it has used, and of the passes that triage gets."""

    dev_attempts_used = models.PositiveSmallIntegerField(default=0)
    gate_fixes_used = models.PositiveSmallIntegerField(default=0)
    review_rounds_used = models.PositiveSmallIntegerField(default=0)
    conflict_fixes_used = models.PositiveSmallIntegerField(default=0)
    resumes_used = models.PositiveSmallIntegerField(default=0)
    ticket_runs_used = models.PositiveSmallIntegerField(default=0)
    ticket_usd_used = models.FloatField(default=0)
    spend_usd = models.FloatField(default=0, help_text="Dollars in all, across renewed budgets")
    own_budgets = models.TextField(blank=True, help_text="The budgets that the owner has set for this ticket alone")
    triage_passes = models.PositiveSmallIntegerField(default=0)
    triage_granted = models.BooleanField(default=False)

    class Meta:
        abstract = True

    def limit(self, budget: Budget) -> float:
        return float(getattr(self, budget))

    def used(self, budget: Budget) -> float:
        return float(getattr(self, f"{budget}_used"))

    def is_spent(self, budget: Budget) -> bool:
        return self.used(budget) >= self.limit(budget)

    def charge(self, budget: Budget, amount: float = 1) -> None:
        setattr(self, f"{budget}_used", getattr(self, f"{budget}_used") + amount)

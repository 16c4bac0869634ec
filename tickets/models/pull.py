import hashlib
from datetime import timedelta

from django.db import models
from django.utils import timezone

from tickets.core.checks import CI
from tickets.core.comments import wording
from tickets.core.kinds import POLICIES, Policy, Reviewer
from tickets.core.lifecycle import ACTIVE, Kind, PullState, Status
from tickets.core.merge_policy import PullFacts, Rules
from tickets.core.snapshot import OpenPull
from tickets.core.text import one_line
from tickets.models.fields import choices, lines, reset
from tickets.models.note import Note
from tickets.models.picture import picture_column
from tickets.models.preview_summary import Preview
from tickets.models.project import Project
from tickets.models.pull_columns import Clocks, Content, Head, Remarks
from tickets.models.ticket import Ticket

NO_GATES = "This project has neither gates nor CI, so nothing has tested the change. Approve it, or send it back."
NO_CI = "CI did not run: no check that counts has started, so only the gates tested the change."
NO_CI_NOR_GATES = "CI did not run, and there are no gates, so nothing has tested the change."


class PullRequest(Content, Head, Remarks):
    """A pull request on its way through CI, review and the merge queue."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="pulls")
    ticket = models.ForeignKey(Ticket, models.CASCADE, related_name="pulls")
    number = models.PositiveIntegerField()
    url = models.TextField(blank=True)
    title = models.CharField(max_length=255)
    description = models.TextField(blank=True, help_text="The description as the host has it, or is about to")
    message = models.TextField(blank=True, help_text="The message of Forge's commit, on the whole change")
    account = models.TextField(blank=True, help_text="What the agent says of the whole change")
    branch = models.CharField(max_length=255)
    base = models.CharField(max_length=255)
    state = models.CharField(max_length=10, choices=choices(PullState), default=PullState.OPEN, db_index=True)
    withdrawn = models.BooleanField(default=False, help_text="Forge has given it up, and is closing it")
    opened_at = models.DateTimeField(default=timezone.now)

    is_revert = models.BooleanField(default=False)
    owner_note = models.TextField(blank=True, help_text="Why the owner undid the merge")

    fork = models.CharField(max_length=64, blank=True, help_text="Where the head leaves its base")
    merge_sha = models.CharField(max_length=64, blank=True)
    merged_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ("-id",)
        constraints = (models.UniqueConstraint("project", "number", name="one_row_per_pull_request"),)

    def __str__(self) -> str:
        return f"{self.project} pull request {self.number}"

    @property
    def is_open(self) -> bool:
        return self.state == PullState.OPEN

    @property
    def kind(self) -> Kind:
        return Kind.REVERT if self.is_revert else Kind(self.ticket.kind)

    @property
    def policy(self) -> Policy:
        return POLICIES[self.kind]

    @property
    def keeps_history(self) -> bool:
        return self.policy.keeps_history

    @property
    def is_disputed(self) -> bool:
        """Whether only a person who has looked at it may approve it."""
        return bool(self.refused_content or self.objection or self.scan == self.Scan.FOUND or self.ci_is_absent)

    @property
    def is_tested(self) -> bool:
        """Green, and not only because there are no gates to fail."""
        by_gates = self.stand_in or self.project.ci == Project.CISource.GATES
        return self.ci == CI.GREEN and bool(self.project.gates or not by_gates)

    @property
    def evidence(self) -> list[str]:
        """What Forge has established about the change, one line for each fact."""
        secrets = self.scan and f"Secrets: {self.get_scan_display()}."
        return [*self.ticket.evidence, *filter(None, [secrets, self.stand_in and "CI did not run for it."])]

    def unseen_comments(self) -> models.QuerySet[Note]:
        """What trusted people wrote on the host or told the developer, and the pushed work knew nothing of."""
        since = Note.objects.filter(ticket=self.ticket_id, pk__gt=self.last_note_shown)
        return since if self.policy.is_train else since.exclude(host_id="", awaits_reply=False)

    @property
    def card_digest(self) -> str:
        """Stands for what an approval rests on besides the content, so that a stale page cannot give one."""
        said = (self.objection, self.last_note_shown, self.requests_answered, self.reply)
        shown = (wording(self.ticket.title, self.ticket.body), self.message, self.owner_reason, said)
        more = filter(None, [self.ci_is_absent and NO_CI, self.preview_breaks])
        return hashlib.sha256(ascii((*shown, *more)).encode()).hexdigest()[:16]

    @property
    def preview_fingerprint(self) -> str:
        project = self.project
        settings = (project.preview_command, project.preview_paths, project.preview_script, project.preview_when)
        return hashlib.sha256(ascii((*settings, self.ticket.preview_paths)).encode()).hexdigest()

    @property
    def is_preview_due(self) -> bool:
        """Once the reviewer and the owner have both judged it, pictures are needless."""
        is_settled = self.is_reviewed and self.approved_content == self.content
        is_wanted = self.project.preview_command and self.policy.has_agent and not is_settled
        return bool(is_wanted) and self.previewed_with != self.preview_fingerprint

    @property
    def preview(self) -> Preview:
        pairs = [pair for pair in self.pairs.all() if pair.content == self.content] if self.previewed_with else []
        return Preview(self.preview_note, pairs)

    def move_head(self, head: str, *, same_content: bool = False) -> None:
        self.earlier_heads += f"{self.head}\n"
        reset(self, Head)
        self.head = head
        if not same_content:
            reset(self, Content)
            self.content = head

    def has_had_content_at(self, head: str) -> bool:
        """Whether that head has the present content, which Forge's own updates keep. It may be shortened."""
        heads = (self.head, self.content, *lines(self.earlier_heads))
        return len(head) >= 7 and any(each.startswith(head) for each in heads)

    def note_owners_look(self, sent_back_with: str = "") -> None:
        """From here on, the owner is shown what is new."""
        self.owner_saw, self.owner_saw_fork, self.owner_saw_content = self.head, self.fork, self.content
        self.sent_back_with, self.repairs_since = sent_back_with, ""
        self.reworked_files.all().delete()

    @property
    def is_reworked(self) -> bool:
        return bool(self.owner_saw and (self.owner_saw_content != self.content or self.sent_back_with))

    @property
    def repair_lines(self) -> list[str]:
        return lines(self.repairs_since)

    def wait_afresh(self) -> None:
        reset(self, Clocks)

    @property
    def has_special_reason(self) -> bool:
        """Whether more than merge=ask has brought it to the owner."""
        return bool(self.hold or self.why_the_owner_decides())

    def why_the_owner_decides(self) -> str:
        """Only the objection, which comes last, has more than one line."""
        said = f"Last said by {self.last_discussed}" if self.discussers else ""
        reasons = [self._refusal_by_a_person(), self.owner_reason, self.project.preview_command and self.preview_breaks]
        if self.project.ci == Project.CISource.GATES and not self.project.gates and not any(reasons):
            reasons.append(NO_GATES)
        if self.ci_is_absent:
            reasons.append(NO_CI if self.project.gates else NO_CI_NOR_GATES)
        if self.keeps_history and not any([*reasons, self.objection]):
            reasons.append(f"{self.base} or {self.branch} has moved since this was asked for. Approve it, or close it.")
        return " ".join(filter(None, [*reasons, self.objection or said]))

    def _refusal_by_a_person(self) -> str:
        if self.reply:
            return f"The agent changed no file, and replied: “{one_line(self.reply, 300)}” Approve it, or send it back."
        if self.refused_content == self.content:
            otherwise = "send it back again" if self.policy.has_agent else "close it"
            return f"A person sent exactly this change back, and it has not changed. Approve it, or {otherwise}."
        if self.discussers:
            return f"The agent has acted on comments by {' and '.join(self.discussers)}. Approve it, or send it back."
        if self.refused_content and self.policy.reviewer is Reviewer.RULES:  # no model checks that it was answered
            return "A person requested changes on an earlier version of it. Approve it, or close it."
        return ""

    @property
    def is_stopped_by_a_person(self) -> bool:
        return bool(self.hold or ((self.objection or self.refused_content) and self.approved_content != self.content))

    def lands_before(self, other: "PullRequest") -> bool:
        """Whether it is ahead of a change that has a conflict, and on its way. None is ahead of a red base's fix."""
        turn, status = self.conflict_turn or self.queued_at, self.ticket.status
        is_moving = status == Status.IN_REVIEW or (self.conflict_turn and status in ACTIVE - {Status.BLOCKED})
        is_held = self.hold or self.held_reason or self.ci_needs_person or self.withdrawn or self.ticket.taken_over
        is_ahead = turn and other.conflict_turn and (turn, self.pk) < (other.conflict_turn, other.pk)
        return bool(self.is_open and is_ahead and is_moving and not (is_held or other.ticket.fixes_base))

    def as_open_pull(self) -> OpenPull:
        seats = list(self.seats.all()) if self.policy.is_train else []
        riders, is_as_built = tuple((s.rider_id, s.head) for s in seats), not seats or seats[-1].commit == self.head
        times = (self.poll_at, self.merge_at)
        return OpenPull(self.pk, self.ticket_id, self.facts(), *times, self.head, riders, is_as_built)

    def facts(self) -> PullFacts:
        project = self.project
        is_the_fix = self.ticket.fixes_base or self.policy.passes_a_red_base
        overruled = project.base_overruled == project.base_checked and self.ci != CI.RED
        red_base = "" if is_the_fix or overruled else ", ".join(lines(project.base_failures))
        rules = Rules(
            ask_owner=project.merge == Project.Merge.ASK,
            ci_is_gates=project.ci == Project.CISource.GATES or bool(self.stand_in),
            ci_timeout=timedelta(seconds=project.ci_timeout_seconds),
            ci_waits=project.ci_waits,
            stall=timedelta(seconds=project.stall_seconds),
            train_size=project.train_size if self.base == project.base else 1,
        )
        standing_still = (self.branch, self.base) if self.policy.is_from_the_base else (self.base,)
        return PullFacts(
            rules=rules,
            queues=tuple((project.id, branch) for branch in standing_still),
            name=self.ticket.name,
            seen_at=self.seen_at,
            ci_since=self.ci_since,
            ci=CI(self.ci),
            ci_summary=self.ci_summary,
            ci_needs_person=self.ci_needs_person,
            ci_waits_used=self.ci_waits_used,
            replayed=self.replayed or self.policy.is_train,  # its riders can go without it
            idle_since=self.idle_since,
            conflicted=self.conflicted,
            red_base=red_base,
            excused=self.ci_excused and not (is_the_fix and self.fork == project.base_checked),
            preview_due=self.is_preview_due,
            reviewed=self.is_reviewed,
            approved=self.approved_content == self.content,
            owner_reason=self.why_the_owner_decides(),
            hold=self.hold,
            addressed_at=self.addressed_at,
            only_reviewed=self.policy.only_reviewed,
            withdrawn=self.withdrawn,
            waiting=self.waiting,
            urgent=self.keeps_history and not self.ci_waits_used,
            enqueued=self.enqueued,
            queued_at=self.queued_at,
            is_for_trains=self.policy.may_ride and not (self.rides_alone or self.ci_is_absent or is_the_fix),
            suspected=self.suspected,
            update_due=self.update_due,
            follows=self.follows.ticket.name if self.follows and self.follows.lands_before(self) else "",
        )


class FileDiff(models.Model):
    """It is kept so that pages need no git."""

    path = models.TextField()
    old_path = models.TextField(blank=True, help_text="If it was renamed")
    added = models.PositiveIntegerField()
    removed = models.PositiveIntegerField()
    patch = models.TextField(blank=True, help_text="Empty when it is too large to keep")
    text = models.TextField(blank=True, help_text="The whole file after the change, if the patch leaves some out")
    old_picture = picture_column()
    new_picture = picture_column()

    class Meta:
        abstract = True
        ordering = ("id",)

    def __str__(self) -> str:
        return self.path

    @property
    def has_pictures(self) -> bool:
        return bool(self.old_picture_id or self.new_picture_id)

    @property
    def is_shown_by_pictures(self) -> bool:
        """Whether each side that exists has one, and there is no source to read, as an SVG has."""
        is_added, is_deleted = (f"\n{word} file mode" in self.patch[:2000] for word in ("new", "deleted"))
        is_whole = (self.old_picture_id or is_added) and (self.new_picture_id or is_deleted)
        return bool(self.has_pictures and is_whole and not (self.added or self.removed))


class ChangedFile(FileDiff):
    """One file of a pull request's present content."""

    pull = models.ForeignKey(PullRequest, models.CASCADE, related_name="files")


class ReworkedFile(FileDiff):
    """One file that differs from what the owner last looked at."""

    pull = models.ForeignKey(PullRequest, models.CASCADE, related_name="reworked_files")


class Review(models.Model):
    class Verdict(models.TextChoices):
        APPROVE = "approve"
        REQUEST_CHANGES = "request-changes"

    pull = models.ForeignKey(PullRequest, models.CASCADE, related_name="reviews")
    content = models.CharField(max_length=64)
    verdict = models.CharField(max_length=20, choices=Verdict)
    findings = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return f"{self.verdict} on {self.content[:8]}"


class Criterion(models.Model):
    review = models.ForeignKey(Review, models.CASCADE, related_name="criteria")
    text = models.TextField()
    met = models.BooleanField()
    evidence = models.TextField(blank=True)

    class Meta:
        ordering = ("id",)
        verbose_name_plural = "criteria"

    def __str__(self) -> str:
        return self.text


class CitedFile(FileDiff):
    """A file outside the change that a criterion cites. It has a text, and no patch."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="cited_files")

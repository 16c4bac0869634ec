"""A fresh model judges the change against the ticket."""

from django.utils import timezone

from agents.diffs import FileChange
from agents.redaction import redact
from agents.replies import Finding, ReviewReply
from tickets import lifecycle, outbox
from tickets.core.lifecycle import Cause, Repair
from tickets.core.text import one_line, shorten
from tickets.models import AgentRun, Review
from tickets.steps import agent_runs, watch
from tickets.steps.assignment import Assignment

LONGEST_DIFF = 300_000
MOST_FINDINGS = 3
MOST_CRITERIA = 50
LONGEST_FINDINGS = 1900  # with its heading and marker, the comment stays under 2,000 characters
VERDICTS_ASKED_FOR = 3


def review(work: Assignment) -> None:
    head, content = work.pull.head, work.pull.content
    files = watch.read_files(work, head)
    written = [file for file in files if not file.generated]
    diff = "\n".join(file.patch or "" for file in written)
    if len(diff) > LONGEST_DIFF or any(file.patch is None for file in written):
        _leave_to_owner(work, written)
        return
    with work.checkout(head, writable=False) as sandbox:
        generated = [file for file in files if file.generated]
        outcome = agent_runs.ask(work, AgentRun.Role.REVIEW, ReviewReply, sandbox, diff=diff, generated=generated)

    with work.writing():
        pull = work.pull
        if pull.content != content:
            return
        if outcome.reply and (findings := findings_of(outcome.reply)) is not None:
            _record(work, outcome.reply, findings)
            return
        pull.verdicts_missed += 1
        if pull.verdicts_missed >= VERDICTS_ASKED_FOR:
            reason = f"The reviewer gave no valid verdict in {VERDICTS_ASKED_FOR} tries. {outcome.detail}"
            lifecycle.block(work.ticket, Cause.VERDICT, reason)


def _leave_to_owner(work: Assignment, files: list[FileChange]) -> None:
    largest = max(files, key=lambda file: len(file.patch) if file.patch is not None else LONGEST_DIFF)
    with work.writing():
        work.pull.reviewed_content = work.pull.content
        work.pull.owner_reason = (
            f"The diff is too large for the reviewer to see whole, so no model has judged it. "
            f"Its largest file is {largest.path}. Read it yourself, then approve it or send it back."
        )


def findings_of(reply: ReviewReply) -> str | None:
    """What must be fixed: empty for an approval, and None for a rejection that names nothing."""
    unmet = [Finding(defect=f"Not met: {c.text}", consequence=c.evidence) for c in reply.criteria if not c.met]
    if reply.verdict == "approve" and not unmet:
        return ""
    ordered = unmet + reply.findings if reply.verdict == "approve" else reply.findings or unmet
    if not (worst := ordered[:MOST_FINDINGS]):
        return None
    room = LONGEST_FINDINGS // len(worst) - 5
    return "\n".join(f"{number}. {shorten(_sentence(finding), room)}" for number, finding in enumerate(worst, 1))


def _sentence(finding: Finding) -> str:
    place = finding.file and f"({finding.file}{f':{finding.line}' if finding.line else ''})"
    expected = finding.expected and f"Expected: {finding.expected}"
    return one_line(redact(" ".join([finding.defect, place, finding.consequence, expected])), LONGEST_FINDINGS)


def _record(work: Assignment, reply: ReviewReply, findings: str) -> None:
    pull = work.pull
    verdict = Review.Verdict.REQUEST_CHANGES if findings else Review.Verdict.APPROVE
    row = pull.reviews.create(content=pull.content, verdict=verdict, findings=findings)
    for criterion in reply.criteria[:MOST_CRITERIA]:
        text, evidence = (one_line(redact(words), 1000) for words in (criterion.text, criterion.evidence))
        row.criteria.create(text=text, met=criterion.met, evidence=evidence)
    pull.verdicts_missed = 0
    if findings:
        outbox.comment_on_pull(pull, f"**Changes requested**\n\n{findings}", limit=LONGEST_FINDINGS + 40)
        lifecycle.arm(work.ticket, Repair.REVIEW, findings)
    else:
        pull.reviewed_content, pull.queued_at = pull.content, timezone.now()
        lifecycle.record(work.ticket, f"The reviewer approved {pull.head[:8]}.")

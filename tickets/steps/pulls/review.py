"""A fresh model judges the change against the ticket."""

from django.utils import timezone

from agents.git.objects import objects_of
from agents.replies import Finding, ReviewReply
from agents.secrets.detection import scrub
from tickets.briefing import history
from tickets.changes import shown_files, vetting
from tickets.changes.reading import Change
from tickets.core.citations import citations
from tickets.core.comments import wording
from tickets.core.kinds import Reviewer
from tickets.core.lifecycle import Cause, Repair
from tickets.core.review_diff import for_reviewer
from tickets.core.text import one_line, shorten
from tickets.models import AgentRun, CitedFile, Review
from tickets.runtime import agent_runs
from tickets.runtime.context import StepContext
from tickets.state import comments, transitions, verdicts
from tickets.state.trust import Trust
from tickets.steps.gates import proof

MOST_FINDINGS = 3
MOST_CRITERIA = 50
MOST_CITED_FILES = 10
LONGEST_FINDINGS = 1900
VERDICTS_ASKED_FOR = 3


def review(context: StepContext) -> None:
    head, content = context.pull.head, context.pull.content
    if context.pull.policy.reviewer is Reviewer.NOBODY:
        with context.writing():
            transitions.abandon_revert(
                context.ticket, "It is no longer the undo that you asked for. You can undo again."
            )
        return
    change = context.read_change(context.pull.fork, head)
    if not context.pull.policy.only_reviewed and not _establish_facts(context, change):
        return
    diff = for_reviewer(change.files)
    if not diff.is_reviewable:
        with context.writing():
            context.pull.reviewed_content = content  # vetting has left it to the owner
            verdicts.announce(context.pull)
        return
    comments.read(Trust(context.project, context.host), context.ticket, context.pull)
    text = wording(context.ticket.title, context.ticket.body)
    with context.checkout(head) as sandbox:
        outcome = agent_runs.ask(
            context,
            AgentRun.Role.REVIEW,
            ReviewReply,
            sandbox,
            pull=context.pull,
            diff=scrub(diff.text),
            left_out=diff.left_out,
            earlier_findings=history.findings(context.ticket),
        )
    cited = _cited_files(context, change, outcome.reply) if outcome.reply else []

    with context.writing():
        pull = context.pull
        is_reworded = wording(context.ticket.title, context.ticket.body) != text and not pull.policy.only_reviewed
        if pull.content != content or is_reworded:
            return
        if outcome.reply and (findings := findings_of(outcome.reply)) is not None:
            _record(context, outcome.reply, findings, cited)
            return
        pull.verdicts_missed += 1
        if pull.verdicts_missed >= VERDICTS_ASKED_FOR:
            reason = f"The reviewer gave no valid verdict in {VERDICTS_ASKED_FOR} tries. {outcome.detail}"
            transitions.block(context.ticket, Cause.VERDICT, reason)


def _establish_facts(context: StepContext, change: Change) -> bool:
    """Says whether the review goes on. What a person pushed has not been through the gates, so it is proved here."""
    pull, files, tree = context.pull, change.files, context.clone.tree_of(context.pull.content)
    is_stale = tree != context.ticket.evidence_tree or (context.project.wants_proof and not context.ticket.proof)
    result = (
        proof.prove(context, pull.fork, pull.head, files, gates_passed=False)
        if is_stale
        else proof.stored(context.ticket)
    )
    shortfall = proof.shortfall(context, result)
    with context.writing():
        ticket = context.ticket
        if is_stale:
            ticket.proof, ticket.proof_detail = (result.proof, result.detail) if result else ("", "")
            ticket.coverage = ticket.coverage if tree == ticket.evidence_tree else None
            ticket.evidence_tree = tree
        vetting.vet(context.pull, change)
        if shortfall:
            transitions.arm(ticket, context.pull, Repair.REVIEW, shortfall)
    return not shortfall


def _cited_files(context: StepContext, change: Change, reply: ReviewReply) -> list[CitedFile]:
    """Those outside the change, so that the page can show their lines too."""
    evidence, changed = "\n".join(each.evidence[:1000] for each in reply.criteria[:MOST_CRITERIA]), change.shown
    if not evidence.strip():
        return []
    with objects_of(context.clone.git) as objects:
        tree = objects.files(change.head)
        paths = dict.fromkeys(cited.path for cited in citations(evidence, tree))
        others = [path for path in paths if path not in {file.path for file in changed}][:MOST_CITED_FILES]
        texts = {path: shown_files.text_of(objects, tree[path]) for path in others}
    return [CitedFile(path=path, text=text, added=0, removed=0) for path, text in texts.items() if text]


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
    return one_line(scrub(" ".join([finding.defect, place, finding.consequence, expected])), LONGEST_FINDINGS)


def _record(context: StepContext, reply: ReviewReply, findings: str, cited: list[CitedFile]) -> None:
    pull = context.pull
    verdict = Review.Verdict.REQUEST_CHANGES if findings else Review.Verdict.APPROVE
    row = pull.reviews.create(content=pull.content, verdict=verdict, findings=findings)
    for criterion in reply.criteria[:MOST_CRITERIA]:
        text, evidence = (one_line(scrub(words), 1000) for words in (criterion.text, criterion.evidence))
        row.criteria.create(text=text, met=criterion.met, evidence=evidence)
    row.cited_files.set(cited, bulk=False)
    pull.verdicts_missed = 0
    verdicts.announce(pull)
    if findings and pull.policy.only_reviewed:
        pull.reviewed_content = pull.content
        transitions.record(context.ticket, f"The reviewer asks for changes to {pull.head[:8]}.")
    elif findings:
        transitions.arm(context.ticket, pull, Repair.REVIEW, findings)
    else:
        pull.reviewed_content, pull.queued_at = pull.content, timezone.now()
        transitions.record(context.ticket, f"The reviewer approved {pull.head[:8]}.")

"""Takes a ticket from its worktree through the agent and the gates to a pull request."""

import uuid
from contextlib import suppress
from typing import assert_never

from agents.gates.runner import Failure
from agents.git import history
from agents.git.clone import PendingCommit
from agents.interface import Ending
from agents.replies import DevelopReply
from tickets.briefing import history as findings_so_far
from tickets.core.classify import Mode
from tickets.core.lifecycle import Budget, Cause, Repair, Stage, Status
from tickets.hosts.base import HostError
from tickets.models import AgentRun
from tickets.runtime import agent_runs
from tickets.runtime.context import Blocked, Interrupted, StepContext
from tickets.state import comments, transitions
from tickets.state.trust import Trust
from tickets.steps.develop import conventions, docs, local_gates, replies, takeovers
from tickets.steps.develop.prepare import prepare
from tickets.steps.develop.publish import publish
from tickets.steps.gates import commands, outages
from tickets.steps.pulls import endings

AFTER_THE_AGENT = (Stage.DOCS, Stage.GATES, Stage.PUBLISH)


def develop(context: StepContext, mode: Mode) -> None:
    """The mode says what it repairs, and whether it resumes saved work. The ticket records each stage reached."""
    if (pull := context.ticket.open_pull()) and endings.follow(context, pull, context.host.pull(pull.number)):
        return
    if context.ticket.handed_back:
        takeovers.note_owners_changes(context)
    if mode.stage is not Stage.PREPARE and not context.worktree.saved():
        _go_to(context, Stage.PREPARE)  # the clone was lost, so it starts again from what was pushed
    while context.ticket.status == Status.IN_PROGRESS:
        if context.ticket.stage in AFTER_THE_AGENT and context.ticket.untold_notes().exists():
            _take_up_notes(context)
        stage = Stage(context.ticket.stage)
        match stage:
            case Stage.PREPARE:
                context.say("Preparing its worktree.")
                conventions.claim_branch(context)
                comments.read(Trust(context.project, context.host), context.ticket, context.ticket.pulls.first())
                prepare(context, mode)
                plans = context.ticket.wants_plan and (context.ticket.planning or not _has_begun(context))
                with context.writing():
                    context.ticket.planning = plans
                    context.ticket.stage = Stage.GATES if context.ticket.awaits_base else Stage.AGENT
                    context.ticket.awaits_base = False
            case Stage.AGENT:
                _set_up(context)
                outages.end_wait(context)
                _run_developer(context, mode)
            case Stage.DOCS:
                _set_up(context)
                docs.update(context, mode)
            case Stage.GATES:
                _set_up(context)
                _run_gates(context, mode)
            case Stage.PUBLISH:
                context.stop_if_paused()
                publish(context, mode)
            case _:
                assert_never(stage)


def _go_to(context: StepContext, stage: Stage) -> None:
    with context.writing():
        context.ticket.stage = stage


def _has_begun(context: StepContext) -> bool:
    """A ticket that was only answered has a worktree, and no work."""
    saved = context.worktree.last_saved()
    return bool(context.ticket.open_pull()) or saved.tree != context.clone.tree_of(saved.parents[0])


def _take_up_notes(context: StepContext) -> None:
    """A push that may have gone through is finished first. The notes then reach the developer under review."""
    with context.writing():
        if context.ticket.stage != Stage.PUBLISH or not context.ticket.pushing:
            replies.run_again_for_notes(context.ticket)


def _set_up(context: StepContext) -> None:
    worktree = context.worktree
    worktree.open(context.clone.tip(context.project.base))
    if worktree.is_set_up or not context.project.setup:
        return
    context.say("Running setup.")
    saved = worktree.last_saved()
    fork = context.fork_of(*saved.parents)
    if not (failure := outages.run_or_wait(context, fork, lambda: _run_setup(context))):
        return
    if worktree.save().tree == context.clone.tree_of(fork):
        raise Blocked(Cause.ERROR, f"Setup fails before any change: {commands.report(failure)}")
    # The change itself can be the cause, with a conflict in a manifest for one, so its developer gets to see it.
    if context.ticket.stage == Stage.GATES:
        _after_red_gate(context, f"The setup command {commands.report(failure)}")


def _run_setup(context: StepContext) -> Failure | None:
    context.worktree.begin_setup()
    try:
        with context.in_worktree(for_gates=True) as sandbox:
            failure = commands.first_failure(context, [context.project.setup], sandbox)
    except Interrupted:  # the owner may be about to work in it
        context.worktree.end_setup(succeeded=False)
        raise
    context.worktree.end_setup(succeeded=not failure)
    return failure


def _run_developer(context: StepContext, mode: Mode) -> None:
    with context.writing():
        resume = bool(context.ticket.session)
        session = context.ticket.session = context.ticket.session or str(uuid.uuid4())
        context.ticket.reason = "The agent is at work."
    template = conventions.pull_template(context) if context.ticket.is_issue else ""
    shown = {
        "mode": mode,
        "pull_template": template,
        "has_news": context.ticket.untold_notes().exists(),
        "recent_subjects": conventions.recent_subjects(context),
        "earlier_findings": [f for f in findings_so_far.findings(context.ticket) if f != context.ticket.feedback],
        "ci_failures": findings_so_far.ci_failures(context.ticket),
    }
    try:
        with commands.beside_services(context) as sandbox:
            outcome = agent_runs.ask(
                context, AgentRun.Role.DEVELOP, DevelopReply, sandbox, session=session, resume=resume, **shown
            )
    finally:
        saved = context.worktree.save()
    if reply := outcome.reply:
        reply.pr_body = conventions.without_hints(reply.pr_body, template)
        _read_latest_comments(context)
    if context.ticket.planning and outcome.ending is not Ending.TIMED_OUT:
        _drop_files(context, saved)
    is_as_pushed = _is_as_pushed(context, mode, saved)
    has_words = reply and (reply.answer or context.ticket.unposted_reply)
    files = replies.Files(
        are_as_pushed=is_as_pushed,
        need_signing=is_as_pushed and _needs_signing(context),
        change_nothing=bool(has_words and local_gates.changes_nothing(context, mode)),
    )

    with context.writing():
        if outcome.ending is Ending.TIMED_OUT:
            _after_timeout(context, outcome.detail)
        else:
            context.ticket.session = ""
        if reply:
            replies.follow(context.ticket, mode, reply, files)
        elif outcome.ending is Ending.NO_REPLY:
            replies.try_again(context.ticket, f"The agent ended without a valid reply. {outcome.detail}")
    if outcome.ending is Ending.TIMED_OUT:
        raise Interrupted  # the classifier will find it idle, and the same conversation goes on


def _read_latest_comments(context: StepContext) -> None:
    """A comment may have come since the last poll. An outage must not cost the reply, and later steps read again."""
    with suppress(HostError):
        comments.read(Trust(context.project, context.host), context.ticket, context.ticket.open_pull())


def _drop_files(context: StepContext, saved: PendingCommit) -> None:
    context.say("Dropping what the planning run wrote.")  # ends here if the owner has taken the worktree over
    if saved.tree != (untouched := context.clone.tree_of(saved.parents[0])):
        context.worktree.replace(PendingCommit(untouched, saved.parents), context.clone.tip(context.project.base))


def _is_as_pushed(context: StepContext, mode: Mode, saved: PendingCommit) -> bool:
    """Whether a repair for red CI or a review has changed no file."""
    ticket, tip = context.ticket, context.ticket.known_tip
    if not tip or mode.repair not in (Repair.CI, Repair.REVIEW):
        return False
    if saved.parents == (tip,):
        return saved.tree == context.clone.tree_of(tip)
    # It has been moved to another base, which may mend CI but answers no person.
    fork = context.fork_of(*saved.parents)
    return ticket.person_asked and history.is_replay(context.clone, saved.tree, fork, context.fork_of(tip), tip)


def _needs_signing(context: StepContext) -> bool:
    """The owner may have turned on sign_off because of this very failure."""
    tip = context.ticket.known_tip
    return history.needs_signing(context.clone, history.commits(context.clone, tip, context.fork_of(tip)))


def _after_timeout(context: StepContext, detail: str) -> None:
    ticket = context.ticket
    if ticket.is_spent(Budget.RESUMES):
        transitions.block(
            ticket, Cause.TIMEOUTS, f"The agent timed out, and resumes ({ticket.resumes}) is spent. {detail}"
        )
    else:
        ticket.charge(Budget.RESUMES)
        transitions.record(ticket, f"The agent timed out, and will be resumed. {detail}")


def _run_gates(context: StepContext, mode: Mode) -> None:
    if context.ticket.stage != Stage.GATES or context.ticket.status != Status.IN_PROGRESS:
        return  # setup has already sent it back
    context.say("Running the gates.")
    if local_gates.changes_nothing(context, mode):
        with context.writing():
            replies.try_again(context.ticket, replies.NO_CHANGE)
    elif problem := local_gates.first_problem(context):
        _after_red_gate(context, problem)
    else:
        _go_to(context, Stage.PUBLISH)


def _after_red_gate(context: StepContext, problem: str) -> None:
    with context.writing():
        ticket = context.ticket
        if ticket.is_spent(Budget.GATE_FIXES):
            replies.try_again(ticket, problem)
        else:
            ticket.charge(Budget.GATE_FIXES)
            ticket.stage, ticket.setback = Stage.AGENT, problem
            transitions.record(ticket, f"A fix run follows. {problem.splitlines()[0]}")

"""Takes a ticket from its worktree through the agent and the gates to a pull request."""

import uuid
from typing import assert_never

from agents.gates.runner import Failure
from agents.git import history
from agents.git.clone import PendingCommit
from agents.interface import Ending
from agents.replies import DevelopReply, Question
from agents.secrets.detection import scrub
from tickets.briefing import history as findings_so_far
from tickets.core.classify import Mode
from tickets.core.lifecycle import Budget, Cause, Repair, Stage, Status
from tickets.core.text import one_line, shorten, visible
from tickets.models import AgentRun, PullRequest
from tickets.models.ticket import DEVELOPER
from tickets.runtime import agent_runs
from tickets.runtime.context import Blocked, Interrupted, StepContext
from tickets.state import comments, outbox, transitions
from tickets.state.trust import Trust
from tickets.steps.develop import conventions, docs, local_gates, takeovers
from tickets.steps.develop.prepare import prepare
from tickets.steps.develop.publish import publish
from tickets.steps.gates import commands, outages
from tickets.steps.pulls import endings

MOST_OPTIONS = 6
LONGEST_TEXT = 20_000  # of a question, an option or a description
NO_CHANGE = "The agent changed nothing."


def develop(context: StepContext, mode: Mode) -> None:
    """The mode says what it repairs, and whether it resumes saved work. The ticket records each stage reached."""
    if (pull := context.ticket.open_pull()) and endings.follow(context, pull, context.host.pull(pull.number)):
        return
    if context.ticket.handed_back:
        takeovers.note_owners_changes(context)
    if mode.stage is not Stage.PREPARE and not context.worktree.saved():
        _go_to(context, Stage.PREPARE)  # the clone was lost, so it starts again from what was pushed
    while context.ticket.status == Status.IN_PROGRESS:
        stage = Stage(context.ticket.stage)
        match stage:
            case Stage.PREPARE:
                context.say("Preparing its worktree.")
                conventions.claim_branch(context)
                comments.read(Trust(context.project, context.host), context.ticket, context.ticket.pulls.first())
                prepare(context, mode)
                with context.writing():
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
    template = conventions.pull_template(context)
    shown = {
        "mode": mode,
        "pull_template": template,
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
    is_unchanged = _is_as_pushed(context, mode, saved)
    needs_signing = is_unchanged and _needs_signing(context)
    if outcome.reply:
        outcome.reply.pr_body = conventions.without_hints(outcome.reply.pr_body, template)

    with context.writing():
        ticket, reply = context.ticket, outcome.reply
        if outcome.ending is Ending.TIMED_OUT:
            _after_timeout(context, outcome.detail)
        else:
            ticket.session = ""
        if reply and reply.needs_human:
            _ask_owner(context, reply.needs_human)
        elif reply and is_unchanged and (pull := ticket.last_own_pull()):
            _keep_reply_without_change(context, mode, pull, reply, needs_signing=needs_signing)
        elif reply:
            _keep_reply(context, mode, reply)
        elif outcome.ending is Ending.NO_REPLY:
            _try_again(context, f"The agent ended without a valid reply. {outcome.detail}")
    if outcome.ending is Ending.TIMED_OUT:
        raise Interrupted  # the classifier will find it idle, and the same conversation goes on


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


def _ask_owner(context: StepContext, question: Question) -> None:
    """The question and its options are not shortened, as the option that the owner taps is the answer."""
    options = [option for text in question.options[:MOST_OPTIONS] if (option := one_line(scrub(text), LONGEST_TEXT))]
    transitions.block(context.ticket, Cause.QUESTION, _clean(question.question), options)
    # The answer may be a bare "Yes", and its reader is a fresh conversation.
    asked = "\n- ".join([f"I asked the owner: {context.ticket.reason}", *options])
    context.ticket.notes.create(author=DEVELOPER, text=asked, unread=False)


def _clean(text: str) -> str:
    return shorten(visible(scrub(text)).strip(), LONGEST_TEXT)


def _keep_reply(context: StepContext, mode: Mode, reply: DevelopReply) -> None:
    """Each reply describes the whole change as it now is."""
    ticket = context.ticket
    wants_docs = context.project.docs_pass and not ticket.gate_fixes_used and mode.repair in (None, Repair.REVIEW)
    ticket.stage, ticket.before_docs = Stage.DOCS if wants_docs else Stage.GATES, ""
    ticket.pr_body = _clean(reply.pr_body) or ticket.pr_body
    _keep_message(context, reply)


def _keep_message(context: StepContext, reply: DevelopReply) -> None:
    ticket = context.ticket
    written = scrub(reply.commit).strip() or ticket.commit_message
    ticket.commit_message = context.project.commit_message(written, fallback=ticket.title)
    old, new = (one_line(message.partition("\n")[0]) for message in (written, ticket.commit_message))
    if old != new:
        transitions.record(ticket, f'The commit message was normalised from "{old}" to "{new}".')


def _keep_reply_without_change(
    context: StepContext, mode: Mode, pull: PullRequest, reply: DevelopReply, *, needs_signing: bool
) -> None:
    """A person may get an answer in place of a change, and red CI may need only another message."""
    ticket = context.ticket
    _keep_message(context, reply)
    if ticket.person_asked:
        pull.reply, ticket.pr_body = _clean(reply.pr_body) or "It gave no reason.", pull.account
        pull.save()
        ticket.notes.create(author=DEVELOPER, text=f"I changed no file. {pull.reply}", unread=False)
        outbox.comment_on_pull(pull, f"**The agent changed no file.** {pull.reply}")
        ticket.stage = Stage.PUBLISH
    elif mode.repair == Repair.CI and (ticket.commit_message != pull.message or needs_signing):
        ticket.stage, ticket.pr_body = Stage.PUBLISH, _clean(reply.pr_body) or pull.account
    else:
        ticket.commit_message, ticket.pr_body = pull.message, pull.account
        _try_again(context, NO_CHANGE)


def _run_gates(context: StepContext, mode: Mode) -> None:
    if context.ticket.stage != Stage.GATES or context.ticket.status != Status.IN_PROGRESS:
        return  # setup has already sent it back
    context.say("Running the gates.")
    if local_gates.changes_nothing(context, mode):
        with context.writing():
            _try_again(context, NO_CHANGE)
    elif problem := local_gates.first_problem(context):
        _after_red_gate(context, problem)
    else:
        _go_to(context, Stage.PUBLISH)


def _after_red_gate(context: StepContext, problem: str) -> None:
    with context.writing():
        ticket = context.ticket
        if ticket.is_spent(Budget.GATE_FIXES):
            _try_again(context, problem)
        else:
            ticket.charge(Budget.GATE_FIXES)
            ticket.stage, ticket.setback = Stage.AGENT, problem
            transitions.record(ticket, f"A fix run follows. {problem.splitlines()[0]}")


def _try_again(context: StepContext, problem: str) -> None:
    """This attempt or repair has failed. The next one starts from its files."""
    ticket, summary = context.ticket, problem.splitlines()[0]
    ticket.stage, ticket.setback = Stage.AGENT, problem
    if transitions.pay_for_another_try(ticket, summary):
        transitions.record(ticket, f"Trying again. {summary}")

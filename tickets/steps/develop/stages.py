"""Takes a ticket from its worktree through the agent and the gates to a pull request."""

import uuid
from typing import assert_never

from agents.git import history
from agents.git.clone import Work
from agents.interface import Ending
from agents.replies import DevelopReply, Question
from agents.secrets.detection import scrub
from tickets.core.lifecycle import Budget, Cause, Repair, Stage, Status
from tickets.core.text import conventional, one_line, shorten, visible
from tickets.models import AgentRun, PullRequest
from tickets.runtime import agent_runs
from tickets.runtime.context import Assignment, Blocked, Interrupted
from tickets.state import comments, outbox, transitions
from tickets.state.trust import Trust
from tickets.steps.develop import docs, local_gates, takeovers
from tickets.steps.develop.prepare import prepare
from tickets.steps.develop.publish import publish
from tickets.steps.gates import commands
from tickets.steps.pulls import endings

MOST_OPTIONS = 6
LONGEST_TEXT = 20_000  # of a question, an option or a description
NO_CHANGE = "The agent changed nothing."
DEVELOPER = "the developer agent"


def develop(work: Assignment) -> None:
    if (pull := work.ticket.open_pull()) and endings.follow(work, pull, work.host.pull(pull.number)):
        return
    if work.ticket.handed_back:
        takeovers.note_owners_changes(work)
    if work.ticket.stage != Stage.PREPARE and not work.worktree.saved():
        _go_to(work, Stage.PREPARE)  # the clone was lost, so it starts again from what was pushed
    while work.ticket.status == Status.IN_PROGRESS:
        stage = Stage(work.ticket.stage)
        match stage:
            case Stage.PREPARE:
                work.say("Preparing its worktree.")
                comments.read(Trust(work.project, work.host), work.ticket, work.ticket.pulls.first())
                prepare(work)
                with work.writing():
                    work.ticket.stage = Stage.GATES if work.ticket.awaits_base else Stage.AGENT
                    work.ticket.awaits_base = False
            case Stage.AGENT:
                _set_up(work)
                _run_developer(work)
            case Stage.DOCS:
                _set_up(work)
                docs.update(work)
            case Stage.GATES:
                _set_up(work)
                _run_gates(work)
            case Stage.PUBLISH:
                work.heed_pause()
                publish(work)
            case _:
                assert_never(stage)


def _go_to(work: Assignment, stage: Stage) -> None:
    with work.writing():
        work.ticket.stage = stage


def _set_up(work: Assignment) -> None:
    worktree = work.worktree
    worktree.open(work.clone.tip(work.project.base))
    if worktree.is_set_up or not work.project.setup:
        return
    work.say("Running setup.")
    worktree.begin_setup()
    try:
        failure = commands.first_failure(work, [work.project.setup], work.worktree_sandbox())
    except Interrupted:  # the owner may be about to work in it
        worktree.end_setup(succeeded=False)
        raise
    worktree.end_setup(succeeded=not failure)
    if not failure:
        return
    saved = worktree.save()
    if saved.tree == work.clone.tree_of(work.fork_of(*saved.parents)):
        raise Blocked(Cause.ERROR, f"Setup fails before any change: {commands.report(failure)}")
    # The change itself can be the cause, with a conflict in a manifest for one, so its developer gets to see it.
    if work.ticket.stage == Stage.GATES:
        _after_red_gate(work, f"The setup command {commands.report(failure)}")


def _run_developer(work: Assignment) -> None:
    with work.writing():
        resume = bool(work.ticket.session)
        session = work.ticket.session = work.ticket.session or str(uuid.uuid4())
        work.ticket.reason = "The agent is at work."
    sandbox = work.worktree_sandbox()
    try:
        outcome = agent_runs.ask(work, AgentRun.Role.DEVELOP, DevelopReply, sandbox, session=session, resume=resume)
    finally:
        saved = work.worktree.save()
        if work.clone.git.resolve(f"refs/heads/{work.ticket.branch}") != saved.parents[0]:
            work.worktree.reparent(saved)  # an agent without a sandbox can commit, which must not pass for the owner
    is_unchanged = _is_as_pushed(work, saved)

    with work.writing():
        ticket, reply = work.ticket, outcome.reply
        if outcome.ending is Ending.TIMED_OUT:
            _after_timeout(work, outcome.detail)
        else:
            ticket.session = ""
        if reply and reply.needs_human:
            _ask_owner(work, reply.needs_human)
        elif reply and is_unchanged and (pull := ticket.last_own_pull()):
            _keep_reply_without_change(work, pull, reply)
        elif reply:
            _keep_reply(work, reply)
        elif outcome.ending is Ending.NO_REPLY:
            _try_again(work, f"The agent ended without a valid reply. {outcome.detail}")
    if outcome.ending is Ending.TIMED_OUT:
        raise Interrupted  # the classifier will find it idle, and the same conversation goes on


def _is_as_pushed(work: Assignment, saved: Work) -> bool:
    """Whether a repair for red CI or a review has changed no file."""
    ticket, tip = work.ticket, work.ticket.known_tip
    if not tip or ticket.repair not in (Repair.CI, Repair.REVIEW):
        return False
    if saved.parents == (tip,):
        return saved.tree == work.clone.tree_of(tip)
    # It has been moved to another base, which may mend CI but answers no person.
    fork = work.fork_of(*saved.parents)
    return ticket.person_asked and history.is_replay(work.clone, saved.tree, fork, work.fork_of(tip), tip)


def _after_timeout(work: Assignment, detail: str) -> None:
    ticket = work.ticket
    if ticket.is_spent(Budget.RESUMES):
        transitions.block(
            ticket, Cause.TIMEOUTS, f"The agent timed out, and resumes ({ticket.resumes}) is spent. {detail}"
        )
    else:
        ticket.charge(Budget.RESUMES)
        transitions.record(ticket, f"The agent timed out, and will be resumed. {detail}")


def _ask_owner(work: Assignment, question: Question) -> None:
    """Both stay whole: the option that the owner taps is the answer."""
    options = [option for text in question.options[:MOST_OPTIONS] if (option := one_line(scrub(text), LONGEST_TEXT))]
    transitions.block(work.ticket, Cause.QUESTION, _clean(question.question), options)
    # The answer may be a bare "Yes", and its reader is a fresh conversation.
    asked = "\n- ".join([f"I asked the owner: {work.ticket.reason}", *options])
    work.ticket.notes.create(author=DEVELOPER, text=asked, unread=False)


def _clean(text: str) -> str:
    return shorten(visible(scrub(text)).strip(), LONGEST_TEXT)


def _keep_reply(work: Assignment, reply: DevelopReply) -> None:
    """Each reply describes the whole change as it now is."""
    ticket = work.ticket
    wants_docs = work.project.docs_pass and not ticket.gate_fixes_used and ticket.repair in ("", Repair.REVIEW)
    ticket.stage, ticket.before_docs = Stage.DOCS if wants_docs else Stage.GATES, ""
    ticket.pr_body = _clean(reply.pr_body) or ticket.pr_body
    _keep_message(work, reply)


def _keep_message(work: Assignment, reply: DevelopReply) -> None:
    ticket = work.ticket
    written = scrub(reply.commit).strip() or ticket.commit_message
    ticket.commit_message = conventional(written, fallback=ticket.title)
    old, new = (one_line(message.partition("\n")[0]) for message in (written, ticket.commit_message))
    if old != new:
        transitions.record(ticket, f'The commit message was normalised from "{old}" to "{new}".')


def _keep_reply_without_change(work: Assignment, pull: PullRequest, reply: DevelopReply) -> None:
    """A person may get an answer in place of a change, and red CI may need only another message."""
    ticket = work.ticket
    _keep_message(work, reply)
    if ticket.person_asked:
        pull.reply, ticket.pr_body = _clean(reply.pr_body) or "It gave no reason.", pull.account
        pull.save()
        ticket.notes.create(author=DEVELOPER, text=f"I changed no file. {pull.reply}", unread=False)
        outbox.comment_on_pull(pull, f"**The agent changed no file.** {pull.reply}")
        ticket.stage = Stage.PUBLISH
    elif ticket.repair == Repair.CI and ticket.commit_message != pull.message:
        ticket.stage, ticket.pr_body = Stage.PUBLISH, _clean(reply.pr_body) or pull.account
    else:
        ticket.commit_message, ticket.pr_body = pull.message, pull.account
        _try_again(work, NO_CHANGE)


def _run_gates(work: Assignment) -> None:
    if work.ticket.stage != Stage.GATES or work.ticket.status != Status.IN_PROGRESS:
        return  # setup has already sent it back
    work.say("Running the gates.")
    if local_gates.changes_nothing(work):
        with work.writing():
            _try_again(work, NO_CHANGE)
    elif problem := local_gates.first_problem(work):
        _after_red_gate(work, problem)
    else:
        _go_to(work, Stage.PUBLISH)


def _after_red_gate(work: Assignment, problem: str) -> None:
    with work.writing():
        ticket = work.ticket
        if ticket.is_spent(Budget.GATE_FIXES):
            _try_again(work, problem)
        else:
            ticket.charge(Budget.GATE_FIXES)
            ticket.stage, ticket.setback = Stage.AGENT, problem
            transitions.record(ticket, f"A fix run follows. {problem.splitlines()[0]}")


def _try_again(work: Assignment, problem: str) -> None:
    """This attempt or repair has failed. The next one starts from its files."""
    ticket, summary = work.ticket, problem.splitlines()[0]
    ticket.stage, ticket.setback = Stage.AGENT, problem
    if transitions.pay_for_another_try(ticket, summary):
        transitions.record(ticket, f"Trying again. {summary}")

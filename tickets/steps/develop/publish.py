"""Commits work that has passed its gates, pushes it, and opens its pull request, each at most once."""

from agents.git import history
from agents.git.clone import BranchMoved, PendingCommit, RemoteDown
from agents.git.diffs import changed_paths
from agents.git.runner import GitError, printable
from tickets.changes import vetting
from tickets.changes.reading import Change
from tickets.core.classify import Mode
from tickets.core.kinds import MUST_BE_REBASED
from tickets.core.lifecycle import Cause, Stage
from tickets.hosts.base import Pull, PullState
from tickets.models import HostWrite, PullRequest
from tickets.models.fields import lines
from tickets.runtime.context import Blocked, StepContext
from tickets.state import conversation, outbox, transitions
from tickets.steps.develop import conventions, takeovers
from tickets.steps.develop.prepare import note_earlier_push, note_push, prepare
from tickets.steps.pulls import endings
from tickets.steps.pulls.heads import is_same_content


def publish(context: StepContext, mode: Mode) -> None:
    context.say("Pushing.")
    if (pull := context.ticket.open_pull()) and endings.follow(context, pull, context.host.pull(pull.number)):
        return
    if not (pull or context.ticket.is_issue):
        with context.writing():
            transitions.close(context.ticket, "Its pull request was closed.")
        return
    base, tip = context.fetch(context.ticket.branch)
    note_earlier_push(context, tip)
    saved = context.worktree.save()
    fork = context.fork_of(*saved.parents)
    if fork != base and not context.clone.git.contains(base, fork):
        _start_over(
            context, mode, f"Commits that it was built on have left {context.project.base}. It moves to the new tip."
        )
        return
    if context.ticket.known_tip and not (tip or pull):
        _start_over(context, mode, f"Somebody deleted {context.ticket.branch}. It is pushed again.")
        return
    try:
        _push(context, saved, fork)
    except BranchMoved:
        _start_over(context, mode, f"Somebody pushed to {context.ticket.branch}. The work goes on top of that.")
        return
    except RemoteDown:
        raise
    except GitError:
        conventions.claim_branch(context)  # a branch may have come in its way since the work began
        raise
    change = context.read_new_change(fork, context.ticket.known_tip)
    seen = None if pull else _find_or_open(context, change)
    earlier = _pull_with_this_change(context, change)
    since, old_head = (pull.last_note_shown, pull.head) if pull else (0, "")
    is_same = pull is not None and pull == earlier and _touches_the_same(context, pull, change)

    with context.writing(even_if_stopped=True):
        pull = (
            _adopt(context, seen, change) if seen else context.ticket.pulls.get(state=PullState.OPEN, withdrawn=False)
        )
        pull.approvals_are_stale = not seen  # one from before or during a rework may know nothing of its reason
        _record(context, pull, change, is_same=is_same, reply=earlier.reply if earlier else "")
        if not context.ticket.slot and pull.policy.is_forges_own:  # cancelled while it was being opened
            outbox.request(HostWrite.Kind.CLOSE_PULL, context.ticket, pull)
    with context.writing():
        pull.refresh_from_db()
        subject, has_pushed = _message(context).partition("\n")[0], change.head != old_head
        conversation.post_reply(context.ticket, pull, f"I pushed {change.head[:8]}: {subject}" * has_pushed, since)
        if not pull.policy.is_forges_own:  # each of its repairs is a commit of its own
            context.ticket.commit_message = context.ticket.pr_body = ""
        done = f"Pushed {change.head[:8]} to" if has_pushed else "There is nothing new for"
        transitions.send_to_review(context.ticket, pull, f"{done} pull request {pull.number}.")


def _start_over(context: StepContext, mode: Mode, why: str) -> None:
    with context.writing():  # before the files change, so that a crash cannot skip the gates
        context.ticket.stage = Stage.GATES
        transitions.record(context.ticket, why)
    prepare(context, mode)


def _message(context: StepContext) -> str:
    """An owner who hands back straight to the gates may have written no commit message."""
    return context.ticket.commit_message or context.project.commit_message("", fallback=context.ticket.title)


def _push(context: StepContext, saved: PendingCommit, fork: str) -> None:
    ticket, clone = context.ticket, context.clone
    commit = _commit(context, saved, fork)
    if commit == ticket.known_tip:
        return
    # A push whose reply was lost may yet land, so the same commit is sent again.
    if ticket.pushing and not clone.lacks(ticket.pushing):
        earlier, new = (clone.git("log", "--format=%T%n%B", tip, f"^{fork}") for tip in (ticket.pushing, commit))
        commit = ticket.pushing if earlier == new and clone.git.contains(ticket.pushing, fork) else commit
    unresolved = _untouched_conflicts(context, saved)
    with context.writing():
        context.ticket.pushing = commit
        context.ticket.unresolved = "\n".join(sorted({*lines(context.ticket.unresolved), *unresolved}))
    clone.push(commit, ticket.branch, lease=ticket.known_tip)
    note_push(context, commit, saved.tree)


def _commit(context: StepContext, saved: PendingCommit, fork: str) -> str:
    """Forge's one commit is made anew each time. On a person's commits, a repair is added until the landing."""
    clone, tip, message = context.clone, context.ticket.known_tip, _message(context)
    if context.ticket.policy.only_adds_commits:
        if tip not in saved.parents:
            raise Blocked(Cause.REQUEST, MUST_BE_REBASED.format(context.project.base))
        return tip if saved == PendingCommit(clone.tree_of(tip), (tip,)) else clone.commit(saved, message)
    branch = history.commits(clone, tip, fork, context.fork_of(tip)) if tip else []
    owners = takeovers.unpushed_commits(context)
    if saved.parents == (tip,) and saved.tree == clone.tree_of(tip):
        own = [commit.message.strip() for commit in branch if commit.is_forges and not commit.is_merge]
        wanted = history.credited(message, [commit for commit in branch if commit.is_forges])
        if (not own or {wanted, clone.signed_off(wanted)} & set(own)) and not history.needs_signing(clone, branch):
            return tip
    elif tip in saved.parents and history.is_shared(branch) and not owners:
        return clone.commit(saved, message)
    return history.rebuild(clone, fork, saved.tree, message, [*branch, *owners])


def _untouched_conflicts(context: StepContext, saved: PendingCommit) -> list[str]:
    """A binary, deleted or moved file conflicts without markers, so no gate notices that nobody resolved it."""
    ticket = context.ticket
    if not (ticket.conflicts and ticket.conflicted_tree):
        return []
    touched = [f"{printable(path)}/" for path in changed_paths(context.clone, ticket.conflicted_tree, saved.tree)]
    return [name for name in lines(ticket.conflicts) if not any(path.startswith(f"{name}/") for path in touched)]


def _pull_with_this_change(context: StepContext, change: Change) -> PullRequest | None:
    """The ticket's last pull request, if only its commit message or its base is new."""
    pull, clone = context.ticket.last_own_pull(), context.clone
    if not (pull and pull.fork) or clone.lacks(pull.fork, pull.head):
        return None
    return pull if history.is_replay(clone, clone.tree_of(change.head), change.fork, pull.fork, pull.head) else None


def _touches_the_same(context: StepContext, pull: PullRequest, change: Change) -> bool:
    return pull.fork == change.fork or is_same_content(context, change, pull.fork, pull.head)


def _record(context: StepContext, pull: PullRequest, change: Change, *, is_same: bool, reply: str) -> None:
    ticket, message = context.ticket, _message(context)
    if (pull.fork, pull.head) != (change.fork, change.head):
        pull.move_head(change.head, same_content=is_same)
    if pull.policy.is_forges_own:
        if pull.message != message:
            pull.approved_content = ""  # the owner has not seen what it would land as
        pull.message, pull.account = message, ticket.pr_body
    pull.reply = reply
    if ticket.person_asked or not pull.objection_stands:  # a repair that nobody asked for answers no objection
        pull.last_note_shown, pull.objection_stands = ticket.last_note_shown, False
    conversation.quote_unseen(pull)
    vetting.vet(pull, change)
    change.keep_on(pull)


def _title_and_description(context: StepContext, change: Change) -> tuple[str, str]:
    """A new pull request's title and description."""
    draft = PullRequest(ticket=context.ticket, account=context.ticket.pr_body, scan=change.scan)
    return _message(context).partition("\n")[0], outbox.description(draft)


def _find_or_open(context: StepContext, change: Change) -> Pull:
    branch, base = context.ticket.branch, context.project.base
    return context.host.find_pull(branch, base) or context.host.open_pull(
        branch, base, *_title_and_description(context, change)
    )


def _adopt(context: StepContext, seen: Pull, change: Change) -> PullRequest:
    title, description = _title_and_description(context, change)
    fields = {"url": seen.url, "branch": seen.branch, "base": seen.base, "state": PullState.OPEN}
    words = {"title": title, "description": description}
    pull, _ = context.project.pulls.update_or_create(
        number=seen.number, defaults={"ticket": context.ticket} | fields | words
    )
    return pull

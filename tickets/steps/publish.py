"""Commits work that has passed its gates, pushes it, and opens its pull request, each at most once."""

from agents.clone import BranchMoved
from tickets import lifecycle, outbox
from tickets.core.lifecycle import Stage
from tickets.hosts.base import Pull, PullState
from tickets.models import HostWrite, PullRequest
from tickets.steps import watch
from tickets.steps.assignment import Assignment
from tickets.steps.changes import read_change
from tickets.steps.prepare import note_earlier_push, note_push, prepare


def publish(work: Assignment) -> None:
    work.say("Pushing.")
    if (pull := work.ticket.open_pull()) and watch.follow_ending(work, pull, work.host.pull(pull.number)):
        return
    try:
        _push(work)
    except BranchMoved:
        with work.writing():  # before the files change, so that a crash cannot skip the gates
            work.ticket.stage = Stage.GATES
            lifecycle.record(work.ticket, f"Somebody pushed to {work.ticket.branch}. The work goes on top of that.")
        prepare(work)
        return
    seen = None if pull else _find_or_open(work)
    head = work.ticket.known_tip
    change = read_change(work.clone, work.clone.tip(work.project.base), head)

    with work.writing(even_if_stopped=True):
        pull = _adopt(work, seen) if seen else work.ticket.pulls.get(state=PullState.OPEN)
        if seen:
            pull.description = outbox.description(work.ticket)
        if pull.head != head:
            pull.move_head(head)
        change.keep_on(pull)
        if not work.ticket.slot:  # cancelled while the pull request was being opened
            outbox.request(HostWrite.Kind.CLOSE_PULL, work.ticket, pull)
    with work.writing():
        lifecycle.send_to_review(work.ticket, pull, f"Pushed {head[:8]} to pull request {pull.number}.")


def _push(work: Assignment) -> None:
    ticket, clone = work.ticket, work.clone
    if ticket.pushing:
        note_earlier_push(work, work.fetch(ticket.branch)[1])
    change, known_tip = work.worktree.save(), work.ticket.known_tip
    if change.parents == (known_tip,) and change.tree == clone.tree_of(known_tip):
        return
    message = ticket.commit_message
    if ticket.repair and known_tip and known_tip not in change.parents:
        # replayed as one commit, which tells the whole change
        message = clone.summary(change.parents[0], known_tip) or message
    # A push whose reply was lost may yet land, so the same commit is sent again.
    commit = work.ticket.pushing if work.ticket.pushing and clone.load(work.ticket.pushing) == change else ""
    commit = commit or clone.commit(change, message)
    with work.writing():
        work.ticket.pushing = commit
    clone.push(commit, ticket.branch, lease=known_tip)
    note_push(work, commit)


def _find_or_open(work: Assignment) -> Pull:
    ticket, base = work.ticket, work.project.base
    return work.host.find_pull(ticket.branch, base) or work.host.open_pull(
        ticket.branch, base, _title(work), outbox.description(ticket)
    )


def _title(work: Assignment) -> str:
    return work.ticket.commit_message.partition("\n")[0]


def _adopt(work: Assignment, seen: Pull) -> PullRequest:
    fields = {"url": seen.url, "title": _title(work), "branch": seen.branch, "base": seen.base, "state": PullState.OPEN}
    pull, _ = work.project.pulls.update_or_create(number=seen.number, defaults={"ticket": work.ticket, **fields})
    return pull

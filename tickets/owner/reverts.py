"""Undoes a merge, with a pull request that takes the usual path through CI and the queue, and no agent."""

from django.utils import timezone

from agents.git import history
from agents.git.clone import Clone, PendingCommit
from tickets.changes import vetting
from tickets.changes.reading import read_change
from tickets.core.lifecycle import Status
from tickets.errors import Refused, refusing
from tickets.hosts.base import PullState
from tickets.hosts.registry import host_of
from tickets.models import PullRequest, Ticket
from tickets.owner import actions
from tickets.runtime import paths
from tickets.shipping import opening
from tickets.state import comments, outbox, transitions
from tickets.state.trust import Trust

UNDOABLE = (Status.MERGED, Status.BACKLOG)  # the owner may have reopened the issue first


def revert(stale: Ticket, note: str, actor: str) -> None:
    """The owner's word is the approval. Nothing is stored until the pull request is open."""
    note, clone = actions.words(note, "note", required=False), paths.clone_of(stale.project)
    with refusing(), clone.exclusive():  # a double tap waits here, and then finds the ticket in review
        _revert(clone, stale, note, actor)


def _revert(clone: Clone, stale: Ticket, note: str, actor: str) -> None:
    with actions.editing(stale, "undo", UNDOABLE) as ticket:
        merged = ticket.pulls.filter(state=PullState.MERGED).first()
    if not ticket.is_issue:
        raise Refused(f"You cannot undo {ticket}, which has no issue. Revert it on the host.")
    if not merged or merged.is_revert:
        raise Refused(f"{ticket} has no merge to undo.")
    host, branch = host_of(ticket.project), f"revert/{ticket.number}-{ticket.pulls.count()}"
    subject = f'Revert "{merged.title}"' if ticket.project.has_plain_commits else f"revert: {merged.title}"
    message = ticket.project.commit_message(f"{subject}\n\nThis undoes pull request {merged.number}.", "")
    base, head, by_rule = _push(clone, merged, branch, message)
    if by_rule:  # merge=union keeps both sides, so also lines that were to go
        note = f"{note} Its lines may stay in {', '.join(by_rule)}, by a merge rule. Check that by hand.".strip()
    title, body = message.partition("\n")[0], f"Undoes #{ticket.number}.\n\n{outbox.postable(note)}"
    seen = opening.find_or_open(host, branch, merged.base, title, body)
    change = read_change(ticket.project, clone, ticket.kind, base, head)
    comments.read(Trust(ticket.project, host), ticket)  # the owner's word covers what has been said so far

    with actions.editing(stale, "undo", UNDOABLE) as ticket:
        transitions.forget_failed_undo(ticket)
        place = {"number": seen.number, "url": seen.url, "title": title, "branch": branch, "base": merged.base}
        pull = PullRequest(project=ticket.project, ticket=ticket, is_revert=True, owner_note=note, **place)
        pull.move_head(head)
        pull.message, pull.queued_at = message, timezone.now()
        pull.last_note_shown = ticket.notes.values_list("pk", flat=True).last() or 0
        pull.reviewed_content, pull.approved_content = pull.content, "" if change.leaks else pull.content
        vetting.vet(pull, change)
        change.keep_on(pull)
        ticket.reverting = True
        transitions.send_to_review(ticket, pull, f"Being undone by pull request {pull.number}. {note}".strip(), actor)


def _push(clone: Clone, merged: PullRequest, branch: str, message: str) -> tuple[str, str, list[str]]:
    """Returns the base's tip, the revert's, and the files that only a rule in .gitattributes could merge.

    It works on content, so the merge method does not matter.
    """
    base, tip = clone.fetch(merged.base, branch)
    clone.obtain(merged.head)  # another machine may have merged it
    if not (base and clone.git.resolve(f"{merged.head}^{{commit}}") and merged.fork):
        raise Refused("Forge does not know exactly what was merged, so it could undo only a part. Revert it by hand.")
    undone = clone.merge(merged.head, base, merged.fork)
    if by_rule := undone.conflicts:
        undone = clone.merge(merged.head, base, merged.fork, rules_of=base)
    if undone.conflicts or (by_rule and undone.tree == clone.tree_of(base)):
        files = ", ".join(undone.conflicts or by_rule)
        raise Refused(f"The revert conflicts with later changes to {files}, so nothing was changed.")
    if undone.tree == clone.tree_of(base):
        raise Refused(f"The change is already gone from {merged.base}. To have it made again, add a new ticket.")
    if tip and history.is_shared(history.commits(clone, tip, base)):
        raise Refused(f"Somebody has committed on {branch}. Merge or delete that branch.")
    work = PendingCommit(undone.tree, (base,))
    if tip and clone.load(tip) == work:
        return base, tip, by_rule  # an earlier try got this far
    commit = clone.commit(work, message)
    clone.push(commit, branch, lease=tip)
    return base, commit, by_rule

"""Promotes the base to `promote_to`. Neither branch is rebased, deleted or pushed to: both move by pull requests."""

from agents.git.clone import Clone, PendingCommit
from tickets.core.lifecycle import ACTIVE, Kind
from tickets.core.waiting import ForUpdate
from tickets.errors import NothingToDo, Refused, check_seen
from tickets.hosts.base import PullState, Unavailable
from tickets.hosts.registry import host_of
from tickets.models import Project, PullRequest, Ticket, locked
from tickets.runtime import paths
from tickets.shipping import adoption
from tickets.state import outbox, transitions

MOST_LISTED = 100


def pending(project: Project, clone: Clone) -> tuple[str, list[str]]:
    """The base's tip, and the subjects of its commits that `promote_to` lacks."""
    if not project.promote_to:
        raise Refused(
            f"{project} has no branch to promote to. Name one: forgeweb project set {project} promote_to=main"
        )
    source, target = project.base, project.promote_to
    head, tip = clone.fetch(source, target)
    if not (head and tip):
        raise Refused(f"There is no branch {target if head else source}. Push it, or change the settings.")
    subjects = clone.git("log", "--no-merges", "--reverse", "--format=%s", f"{tip}..{head}").splitlines()
    if not subjects:
        raise NothingToDo(f"{target} already has all of {source}, so there is nothing to promote.")
    return head, subjects


def promote(project: Project, actor: str, seen_head: str = "") -> Ticket:
    """Opens a promotion, or finds the open one, and approves the base as it is now."""
    clone, host, source, target = paths.clone_of(project), host_of(project), project.base, project.promote_to
    with clone.exclusive():  # a double tap waits here, and then finds the pull request
        head, subjects = pending(project, clone)
        check_seen(seen_head, head, source)
        if host.repository().deletes_merged_branches and not host.protection(source).protected:
            raise Refused(f"The host would delete {source} after the merge. Protect it, or turn that setting off.")
        listed = "\n".join(f"- {subject}" for subject in subjects[-MOST_LISTED:])
        body = outbox.postable(f"Promotes {source} to {target}, keeping its history.\n\n{listed}")
        title = project.own_subject("chore", f"promote {source} to {target}")
        seen = host.find_pull(source, target) or host.open_pull(source, target, title, body)
    ticket = adoption.follow(project, Kind.PROMOTION, seen, actor, approved=head)
    if ticket.status not in ACTIVE:
        raise Unavailable(f"{ticket} is just being {ticket.status}. Try again in a moment.")
    return ticket


def catch_up(promotion: PullRequest) -> None:
    """The last promotion's merge commit, or a hotfix, must reach the base before the base can be merged again."""
    project, source, target = promotion.project, promotion.branch, promotion.base
    ticket = project.tickets.filter(kind=Kind.CATCH_UP, status__in=ACTIVE).first()
    ticket = ticket or _open_catch_up(project, source, target)
    with locked():
        pull = PullRequest.objects.get(pk=promotion.pk)
        pull.waiting = ForUpdate(f"Waiting for {ticket.name}, which brings {source} up to date with {target}.")
        pull.idle_since = None
        pull.save()


def _open_catch_up(project: Project, source: str, target: str) -> Ticket:
    """The catch-up gets a branch that holds both tips, as strict protection asks of any head."""
    clone, host = paths.clone_of(project), host_of(project)
    branch = f"forge/catch-up-{project.tickets.filter(kind=Kind.CATCH_UP).count() + 1}"
    head, tip, pushed = clone.fetch(source, target, branch)
    merge = clone.merge(clone.merge_base(head, tip), head, tip, rules_of=head)
    title = project.own_subject("chore", f"merge {target} into {source}")
    last = project.pulls.filter(ticket__kind=Kind.CATCH_UP, state=PullState.MERGED).first()
    if last and clone.git.contains(last.head, tip) and not clone.git.contains(head, last.head):
        remedy = f"Allow merge commits on {source}, and merge {target} into it by hand."
        raise Refused(f"Pull request {last.number} was merged without the history of {target}. {remedy}")
    if merge.conflicts:
        files = ", ".join(merge.conflicts)
        raise Refused(f"{source} conflicts with {target} in {files}. Merge {target} into {source} by hand.")
    work, commit = PendingCommit(merge.tree, (head, tip)), pushed
    if not pushed or clone.load(pushed) != work:
        if pushed and clone.git("rev-list", "--no-merges", pushed, f"^{head}", f"^{tip}"):
            raise Refused(f"Somebody has committed on {branch}. Merge or delete that branch.")
        clone.push(commit := clone.commit(work, title), branch, lease=pushed)
    body = f"Brings {source} up to date with {target}, so that it can be promoted."
    seen = host.find_pull(branch, source) or host.open_pull(branch, source, title, outbox.postable(body))
    return adoption.follow(project, Kind.CATCH_UP, seen, transitions.FORGE, approved=commit)


def has_caught_up(clone: Clone, promotion: PullRequest, tip: str) -> bool:
    """Whether its head moved by a catch-up and nothing else, so that the approval carries over."""
    merges = promotion.project.pulls.filter(ticket__kind=Kind.CATCH_UP, merged_onto=promotion.head)
    heads = merges.exclude(state=PullState.CLOSED).values_list("head", flat=True)
    trees = {clone.git.resolve(f"{head}^{{tree}}") for head in heads}
    return clone.tree_of(tip) in trees and clone.git.contains(tip, promotion.head)

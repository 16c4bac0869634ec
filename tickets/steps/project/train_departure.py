"""Puts merge trains together on the base's tip, and opens a pull request for each."""

from copy import copy
from dataclasses import dataclass, field

from django.template.defaultfilters import pluralize
from django.utils import timezone

from agents.git import history
from agents.git.clone import PendingCommit, RemoteDown
from agents.git.diffs import changed_files, same_edits
from agents.git.runner import GitError
from tickets.changes import messages
from tickets.changes.reading import Change, read_change
from tickets.core import merging, queues, train
from tickets.core.lifecycle import ACTIVE, Kind, PullState, Status
from tickets.core.merging import Method
from tickets.core.steps import FAILURES_THAT_ALERT
from tickets.hosts.base import BadToken, HostError, Pull, Unavailable
from tickets.models import PullRequest, Seat
from tickets.runtime.context import StepContext
from tickets.shipping import adoption, opening
from tickets.state import trains, transitions
from tickets.steps.pulls import train_check

DESCRIPTION = """\
Forge tests these approved changes together, and lands each as a commit of its own.

{}

A comment or a hold label here stops them all. If you close this, Forge merges them one by one."""


def depart(context: StepContext) -> None:
    request, project = context.step_request, context.project
    try:
        if request.failures >= FAILURES_THAT_ALERT and not project.problem:  # the whole queue waits for this step
            raise HostError(request.error)
        obstacle = Departure(context, context.fetch(project.train_branch_prefix)[0]).run()
    except (Unavailable, BadToken, RemoteDown):
        raise
    except (HostError, GitError) as error:
        obstacle = f"a merge train could not be opened. {error}"
    if obstacle:
        with context.writing():
            trains.suspend(context.project, obstacle.rstrip("."))


@dataclass
class Departure:
    context: StepContext
    base: str
    seats: dict[train.Riders, Seat] = field(default_factory=dict)  # by the riders up to it, so that prefixes share them

    def run(self) -> str:
        """Says why trains cannot work here, if they cannot."""
        self.remove_leftovers()
        if (groups := self.next_groups()) and (obstacle := self.obstacle(groups[0][0])):
            return obstacle
        while not all(self.seat(group[: place + 1]) for group in groups for place in range(len(group))):
            groups = self.next_groups()  # a change has stepped out
        if groups:
            self.open([[self.seats[group[: place + 1]] for place in range(len(group))] for group in groups[::-1]])
        return ""

    def remove_leftovers(self) -> None:
        """A crash can leave a train on the host that Forge has no record of. Its name ends in the commit it pushed."""
        project, clone, host = self.context.project, self.context.clone, self.context.host
        pattern = f"refs/remotes/origin/{project.train_branch_prefix}*"
        listed = clone.git("for-each-ref", "--format=%(refname:lstrip=3)", pattern).splitlines()
        pushed = {branch for branch in listed if branch.endswith(f"-{clone.tip(branch)[:8]}")}
        for branch in pushed.difference(project.pulls.filter(branch__in=pushed).values_list("branch", flat=True)):
            if leftover := host.find_pull(branch, project.base):
                host.close_pull(leftover.number)
            clone.push("", branch, lease=clone.tip(branch))

    def next_groups(self) -> tuple[train.Riders, ...]:
        with self.context.writing():
            project = self.context.project
            pulls = project.pulls.filter(state=PullState.OPEN, withdrawn=False, base=project.base)
            if pulls.filter(ticket__kind=Kind.TRAIN, ticket__status__in=ACTIVE).exists():
                return ()
            waiting = [pull.as_open_pull() for pull in pulls.filter(ticket__status=Status.IN_REVIEW)]
            line = queues.line_of(waiting, project.train_size)
            pulls.filter(suspected=True).exclude(pk__in=line.suspects).update(suspected=False)
            for pull in pulls.filter(pk__in=line.waiting, queued_at=None):  # their order must hold from here on
                pulls.filter(pk=pull.pk).update(queued_at=pull.seen_at)
        move = train.next_move(line)
        return move.groups if isinstance(move, train.Depart) else ()

    def obstacle(self, rider: int) -> str:
        project, host = self.context.project, self.context.host
        if not merging.method_for_train(project.merge_method, host.repository().merge_methods):
            return "the repository only allows squashing, which would make one commit of a whole merge train"
        return host.why_no_train(project.base, project.pulls.get(pk=rider).number)

    def seat(self, riders: train.Riders) -> bool:
        """Puts the last of these changes on top of the others. If it does not fit, it steps out of the line."""
        if riders in self.seats:
            return True
        rider = self.context.about(self.context.project.pulls.get(pk=riders[-1]))
        if not (any(riders[-1] in seated for seated in self.seats) or train_check.host_lets_it_ride(rider)):
            return False
        pull, clone, onto = rider.pull, rider.clone, self.seats[riders[:-1]].commit if riders[1:] else self.base
        clone.obtain(pull.head, pull.fork)
        merge = clone.merge(pull.fork, onto, pull.head, rules_of=self.base)
        commit = "" if merge.conflicts else _commit(rider, onto, merge.tree)
        if commit and same_edits(changed_files(clone, onto, commit), changed_files(clone, pull.fork, pull.head)):
            self.seats[riders] = Seat(rider=pull, head=pull.head, fork=pull.fork, onto=onto, commit=commit)
            return True
        with rider.writing():
            if not (merge.conflicts and trains.wait_for_those_ahead(rider.pull, merge.conflicts)):
                trains.set_apart(rider.pull, "It does not fit into the merge train as it is, so it goes alone.")
        return False

    def open(self, departing: list[list[Seat]]) -> None:
        """They are recorded together, so that the policy never decides on a part of them."""
        context, project = self.context, self.context.project
        numbered = enumerate(departing, project.tickets.filter(kind=Kind.TRAIN).count() + 1)
        by_branch = {f"{project.train_branch_prefix}{n}-{seats[-1].commit[:8]}": seats for n, seats in numbered}
        context.stop_if_paused()
        context.clone.push_together({branch: seats[-1].commit for branch, seats in by_branch.items()})
        opened = [self.open_pull(branch, seats) for branch, seats in by_branch.items()]
        changes = [read_change(project, context.clone, Kind.TRAIN, self.base, seats[-1].commit) for seats in departing]
        with context.writing(even_if_stopped=True):
            for seats, seen, change in zip(departing, opened, changes, strict=True):
                _record(adoption.new_pull(project, Kind.TRAIN, seen), seats, seen, change)

    def open_pull(self, branch: str, seats: list[Seat]) -> Pull:
        project = self.context.project
        title = project.own_subject("chore", f"merge a train of {len(seats)} change{pluralize(len(seats))}")
        listed = "\n".join(f"1. {seat.rider.url or seat.rider.ticket.name}" for seat in seats)
        return opening.open_once_seen(self.context.host, branch, project.base, title, DESCRIPTION.format(listed))


def _record(pull: PullRequest, seats: list[Seat], seen: Pull, change: Change) -> None:
    adoption.start_from(pull.ticket, pull, seen, change)
    pull.approved_content, pull.queued_at = pull.content, timezone.now()
    for seat in map(copy, seats):  # other trains may begin with the same ones
        seat.train = pull
        seat.save()
    names = ", ".join(seat.rider.ticket.name for seat in seats)
    transitions.send_to_review(pull.ticket, pull, f"The train carries {names}.")


def _commit(rider: StepContext, onto: str, tree: str) -> str:
    """The commits that the project's merge method would make of the change."""
    pull, clone, project = rider.pull, rider.clone, rider.project
    branch = history.commits(clone, pull.head, pull.fork)
    message = messages.of_merge(project, pull, branch)
    if project.merge_method == Method.SQUASH:
        return clone.commit(PendingCommit(tree, (onto,)), message)
    is_merged_in = (
        project.merge_method == Method.MERGE
        and merging.lands_as_it_is(pull.policy, Method.MERGE, branch)
        and not history.needs_signing(clone, branch)
        and clone.git.contains(onto, pull.fork)  # else a merge would bring back commits that were taken off the base
    )
    if is_merged_in:
        return clone.commit(PendingCommit(tree, (onto, pull.head)), message)
    return history.rebuild(clone, onto, tree, pull.message or pull.title, branch)

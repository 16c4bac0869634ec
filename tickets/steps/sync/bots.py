"""Finds the pull requests of dependency bots and of Release Please, and labelled ones. Asks a bot to rebase."""

import re
from datetime import datetime, timedelta

from django.utils import timezone

from agents.git.clone import RemoteDown
from agents.git.runner import GitError
from tickets.core.lifecycle import Kind
from tickets.core.markers import MARKER
from tickets.core.waiting import ForUpdate
from tickets.hosts.base import Pull, PullState
from tickets.models import Event, Project
from tickets.runtime.context import StepContext
from tickets.shipping import adoption
from tickets.state import transitions
from tickets.state.trust import Trust
from tickets.steps.sync import labelled_pulls

POLLS_BETWEEN_LOOKS = 5  # unless bots are expected, and no board needs the request
RELEASE_BRANCHES = ("release-please--", "release-please/")
OWN_BRANCHES = ("feat/", "revert/", "forge/")
APP = "[bot]"
RENOVATE_BOX = "- [{}] <!-- rebase-check -->"


def follow(context: StepContext, trust: Trust, read_to: datetime, *, full: bool) -> None:
    project = context.project
    polls = 0 if project.dependency_bots and not project.board else POLLS_BETWEEN_LOOKS
    # The time is stored first, so that a list that cannot be read leaves the board its turns.
    unchanged = Project.objects.filter(pk=project.pk, pulls_at=project.pulls_at)
    unchanged.update(pulls_at=timezone.now() + timedelta(seconds=polls * project.poll_seconds))
    changed = context.host.open_pulls(None if full else project.pulls_read_to)
    known = project.pulls.filter(number__in=[seen.number for seen in changed]).exclude(state=PullState.CLOSED)
    heads = dict(known.values_list("number", "head"))
    for seen in changed:
        if seen.number in heads:
            if seen.head != heads[seen.number]:
                known.filter(number=seen.number).update(poll_at=timezone.now())
        elif (kind := kind_of(project, trust, seen)) and context.host.pull(seen.number).state is PullState.OPEN:
            _follow_one(context, kind, seen)
        labelled_pulls.follow(context, trust, seen)
    Project.objects.filter(pk=project.pk).update(pulls_read_to=read_to)


def _follow_one(context: StepContext, kind: Kind, seen: Pull) -> None:
    """A pull request that cannot be read holds up no other. It is tried again when it changes."""
    try:
        adoption.follow(context.project, kind, seen, seen.author)
    except RemoteDown:
        raise
    except GitError as error:
        what = f"Pull request {seen.number} by {seen.author} cannot be followed."
        with context.writing():  # the error may name the base's tip, which is no news
            context.project.events.get_or_create(
                kind=Event.Kind.TROUBLE, text__startswith=what, defaults={"text": f"{what} {error}"}
            )


def kind_of(project: Project, trust: Trust, seen: Pull) -> Kind | None:
    """Anybody can copy a title or a branch's name. Only a writer can put a branch in the repository."""
    long_lived = (project.base, project.promote_to)
    if seen.is_from_fork or seen.is_draft or seen.base not in long_lived or seen.branch in long_lived:
        return None
    # A bot may run under Forge's own account.
    is_a_tickets = re.fullmatch(rf"{re.escape(project.branch_prefix)}\d+", seen.branch)
    if is_a_tickets or seen.branch.startswith((*OWN_BRANCHES, project.train_branch_prefix)):
        return None
    is_listed = project.lists_bot(seen.author)
    if seen.branch.startswith(RELEASE_BRANCHES):
        return Kind.RELEASE if is_listed or seen.author.endswith(APP) or seen.author in trust else None
    return Kind.DEPENDENCY if is_listed else None


def ask_to_rebase(context: StepContext) -> None:
    """A bot stops looking after a branch that somebody else has committed on."""
    context.stop_if_paused()
    pull, ticket = context.pull, context.ticket
    body, bot = context.host.pull(pull.number).body, ticket.author.removesuffix(APP)
    marker = f"{MARKER}rebase {pull.head} {ticket.changed_at.timestamp():.0f} -->"
    if RENOVATE_BOX.format(" ") in body:
        context.host.describe_pull(pull.number, body.replace(RENOVATE_BOX.format(" "), RENOVATE_BOX.format("x")))
    elif RENOVATE_BOX.format("x") not in body and not any(
        marker in comment.body for comment in context.host.comments(pull.number, on_pull=True)
    ):
        context.host.comment(pull.number, f"@{bot} rebase\n\n{marker}", on_pull=True)
    with context.writing():
        context.pull.waiting = ForUpdate(f"Waiting for {bot} to rebase it onto {pull.base}.")
        context.pull.idle_since = None
        transitions.record(context.ticket, f"Asked {bot} to rebase it.")

"""Finds the pull requests of dependency bots and of Release Please, and asks a bot to rebase."""

from datetime import datetime, timedelta

from django.utils import timezone

from tickets import lifecycle, outbox, proposals
from tickets.core.lifecycle import Kind
from tickets.hosts.base import Pull, PullState
from tickets.models import Project
from tickets.models.fields import lines
from tickets.steps.assignment import Assignment
from tickets.steps.trust import Trust

POLLS_BETWEEN_LOOKS = 5  # unless bots are expected, and no board needs the request
RELEASE_BRANCHES = ("release-please--", "release-please/")
APP = "[bot]"
RENOVATE_BOX = "- [{}] <!-- rebase-check -->"


def follow(work: Assignment, trust: Trust, read_to: datetime, *, full: bool) -> None:
    project = work.project
    polls = 0 if project.dependency_bots and not project.board else POLLS_BETWEEN_LOOKS
    # First, so that a list that cannot be read leaves the board its turns.
    unchanged = Project.objects.filter(pk=project.pk, pulls_at=project.pulls_at)
    unchanged.update(pulls_at=timezone.now() + timedelta(seconds=polls * project.poll_seconds))
    changed = work.host.open_pulls(None if full else project.pulls_read_to)
    known = project.pulls.filter(number__in=[seen.number for seen in changed]).exclude(state=PullState.CLOSED)
    heads = dict(known.values_list("number", "head"))
    for seen in changed:
        if seen.number in heads:
            if seen.head != heads[seen.number]:
                known.filter(number=seen.number).update(poll_at=timezone.now())
        elif (kind := kind_of(project, trust, seen)) and work.host.pull(seen.number).state is PullState.OPEN:
            proposals.follow(project, kind, seen, seen.author)
    Project.objects.filter(pk=project.pk).update(pulls_read_to=read_to)


def kind_of(project: Project, trust: Trust, seen: Pull) -> Kind | None:
    """Anybody can copy a title or a branch's name. Only a writer can put a branch in the repository."""
    long_lived = (project.base, project.promote_to)
    if seen.is_from_fork or seen.is_draft or seen.base not in long_lived or seen.branch in long_lived:
        return None
    author, bots = seen.author.casefold(), {bot.casefold() for bot in lines(project.dependency_bots)}
    is_listed = author in bots or author.removesuffix(APP) in bots
    if seen.branch.startswith(RELEASE_BRANCHES):
        return Kind.RELEASE if is_listed or author.endswith(APP) or seen.author in trust else None
    return Kind.DEPENDENCY if is_listed else None


def ask_to_rebase(work: Assignment) -> None:
    """A bot stops looking after a branch that somebody else has committed on."""
    work.heed_pause()
    pull, ticket = work.pull, work.ticket
    body, bot = work.host.pull(pull.number).body, ticket.author.removesuffix(APP)
    marker = f"{outbox.MARKER}rebase {pull.head} {ticket.changed_at.timestamp():.0f} -->"
    if RENOVATE_BOX.format(" ") in body:
        work.host.describe_pull(pull.number, body.replace(RENOVATE_BOX.format(" "), RENOVATE_BOX.format("x")))
    elif RENOVATE_BOX.format("x") not in body and not any(
        marker in comment.body for comment in work.host.comments(pull.number, on_pull=True)
    ):
        work.host.comment(pull.number, f"@{bot} rebase\n\n{marker}", on_pull=True)
    with work.writing():
        work.pull.awaits, work.pull.idle_since = f"Waiting for {bot} to rebase it onto {pull.base}.", None
        lifecycle.record(work.ticket, f"Asked {bot} to rebase it.")

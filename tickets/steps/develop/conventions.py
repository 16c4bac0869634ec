"""Holds a ticket to its repository's conventions: for its branch, its commit's subject and its description."""

import re

from agents.git.objects import objects_of
from agents.git.runner import printable
from tickets.changes import push_rules
from tickets.core.lifecycle import Cause, Stage
from tickets.core.text import shorten, visible
from tickets.models import Pause
from tickets.runtime.context import Blocked, Interrupted, StepContext
from tickets.state import pauses, transitions

SUBJECTS_SHOWN = 15
LONGEST_TEMPLATE = 10_000


def claim_branch(context: StepContext) -> None:
    """Fixes the name of the ticket's branch, or pauses the project if no push or merge could follow."""
    ticket, project = context.ticket, context.project
    if ticket.own_branch and ticket.open_pull():
        return
    by_prefix = f"{project.branch_prefix}{ticket.number}"
    other = context.clone.branch_in_the_way(ticket.branch)
    if other and ticket.branch != by_prefix:  # nothing can have been pushed under the old name
        with context.writing():
            context.ticket.own_branch, context.ticket.known_tip, context.ticket.pushing = by_prefix, "", ""
        raise Interrupted  # the step starts again, with its worktree on the new branch
    if other.startswith(f"{ticket.branch}/"):  # it is in the way of this ticket alone
        raise Blocked(Cause.BRANCH, f"{push_rules.clash(ticket.branch, other)} Then retry, or use a new branch.")
    problem = push_rules.clash(ticket.branch, other) if other else push_rules.signing_problem(project, context.host)
    with context.writing():
        if not problem:
            context.ticket.own_branch = ticket.branch
            return
        reason = f"{project} is paused, before an agent is paid. {problem} Then resume, unless you changed a setting."
        pauses.pause(Pause.Cause.PREFLIGHT, reason, project)
        context.ticket.slot = None
        context.ticket.awaits_base |= context.ticket.stage == Stage.PUBLISH  # finished work needs only its gates again
        transitions.send_to_development(context.ticket, problem)
    raise Interrupted


def recent_subjects(context: StepContext) -> str:
    if not context.project.has_plain_commits:
        return ""
    base = context.clone.tip(context.project.base)
    subjects = context.clone.git("log", "--no-merges", f"-{SUBJECTS_SHOWN}", "--format=%<(200,trunc)%s", base)
    return "\n".join(line.rstrip() for line in visible(printable(subjects)).split("\n"))


def pull_template(context: StepContext) -> str:
    """As the base has it, so that a change cannot write its own instructions."""
    base = context.clone.tip(context.project.base)
    with objects_of(context.clone.git) as objects:
        paths = [path for path in objects.files(base) if "template" in path.lower()]
    found = (path for pattern in context.host.pull_templates for path in paths if re.fullmatch(pattern, path.lower()))
    text = next(filter(None, (context.clone.read(base, path) for path in found)), "")
    return shorten(visible(text).strip(), LONGEST_TEMPLATE)


def without_hints(description: str, template: str) -> str:
    """Forge shows all that an agent writes, so the template's hidden comments would show if they were copied."""
    for hint in re.findall(r"<!--.*?-->", template, re.DOTALL):
        description = description.replace(f"{hint}\n", "").replace(hint, "")
    return description

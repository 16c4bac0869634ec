"""Takes on the pull requests that a trusted person has labelled."""

from agents.git.clone import RemoteDown
from agents.git.runner import GitError
from tickets.core.lifecycle import ACTIVE
from tickets.core.markers import MARKER
from tickets.errors import Refused
from tickets.hosts.base import Labelling, Pull
from tickets.models import Event
from tickets.runtime.context import StepContext
from tickets.shipping import handover
from tickets.state import outbox
from tickets.state.trust import Trust


def follow(context: StepContext, trust: Trust, seen: Pull) -> None:
    """Each labelling counts once, so a ticket that the owner has closed stays closed."""
    project = context.project
    known = project.tickets.filter(pulls__number=seen.number).first()
    if not (asked := handover.asked_by_label(project, seen)) or (known and known.kind not in handover.KINDS):
        return
    kind, label = asked
    if known and known.status in ACTIVE and (known.kind, known.labels) == asked:
        return
    labelling = context.host.labelling(seen.number, label, on_pull=True)
    if not labelling or (known and labelling.id in known.used_labellings) or labelling.actor not in trust:
        return
    try:
        ticket = handover.take(project, trust, context.host.pull(seen.number), kind, labelling.actor, label)
    except RemoteDown:
        raise
    except (Refused, GitError) as refusal:
        _refuse(context, seen, labelling, str(refusal))
        return
    with context.writing():
        project.tickets.filter(pk=ticket.pk).update(pull_labellings=f"{ticket.pull_labellings}{labelling.id}\n")


def _refuse(context: StepContext, seen: Pull, labelling: Labelling, why: str) -> None:
    """It has no ticket, and so no outbox. The marker keeps the comment from being posted twice."""
    marker = f"{MARKER}refused {labelling.id} -->"
    if not any(marker in comment.body for comment in context.host.comments(seen.number, on_pull=True)):
        context.host.comment(seen.number, f"{marker}\n\n{outbox.postable(why)}", on_pull=True)
    with context.writing():
        context.project.events.get_or_create(kind=Event.Kind.TROUBLE, text=outbox.postable(why))

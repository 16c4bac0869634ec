"""A promotion that the settings ask for: after each merge, or at the end of a sprint."""

from tickets.errors import NothingToDo, Refused
from tickets.models import Event
from tickets.runtime.context import StepContext
from tickets.shipping import promotions


def promote(context: StepContext) -> None:
    try:
        promotions.promote(context.project, context.step_request.actor)
    except NothingToDo:
        pass
    except Refused as refusal:
        with context.writing():
            context.project.events.create(kind=Event.Kind.TROUBLE, text=f"Nothing was promoted. {refusal}")

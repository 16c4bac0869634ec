"""A promotion that the settings ask for: after each merge, or at the end of a sprint."""

from tickets.errors import NothingToDo, Refused
from tickets.models import Event
from tickets.runtime.context import Assignment
from tickets.shipping import promotions


def promote(work: Assignment) -> None:
    try:
        promotions.promote(work.project, work.chore.actor)
    except NothingToDo:
        pass
    except Refused as refusal:
        with work.writing():
            work.project.events.create(kind=Event.Kind.TROUBLE, text=f"Nothing was promoted. {refusal}")

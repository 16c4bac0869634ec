"""What Forge posts when a ticket stops for a person."""

from tickets.core.lifecycle import Cause
from tickets.core.text import shorten
from tickets.core.wording import plainly
from tickets.models import Installation, Ticket
from tickets.state.outbox import LONGEST_COMMENT


def block_comment(ticket: Ticket) -> str:
    page, name = f"{Installation.public_url()}{ticket.get_absolute_url()}", f"{ticket.project} {ticket.key}"
    if ticket.cause == Cause.QUESTION:
        options = "".join(f"\n- {option}" for option in ticket.offered_answers)
        how = f'To go on, answer in a comment here, at {page} or with `forgeweb ticket answer {name} "..."`.'
        return f"**Forge has a question.** {ticket.reason}\n{options}\n\n{how}"
    if ticket.cause == Cause.ANSWER:
        how = f"Comment here to go on, or close it here or at {page}."
        return f"**Forge's answer.** It changed no file.\n\n{ticket.reason}\n\n{how}"
    if ticket.cause == Cause.PLAN:
        how = f"Approve it at {page} or with `forgeweb ticket approve {name}`. A comment here gets a new plan."
        return f"**Forge's plan.** Nothing is written until it is approved.\n\n{ticket.reason}\n\n{how}"
    how = f"To restart, comment here with guidance, or retry at {page} or with `forgeweb ticket retry {name}`."
    if ticket.cause == Cause.BRANCH:
        how = f"Choose at {page}, or run `forgeweb ticket retry {name}` or `forgeweb ticket new-branch {name}`."
    return f"**Forge is blocked.** {shorten(plainly(ticket.reason), LONGEST_COMMENT - 1000)}\n\n{how}"

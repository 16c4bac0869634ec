"""Files the ticket of a schedule that was due, or finishes one that an outage cut short."""

from tickets.owner import filings
from tickets.runtime.context import StepContext


def file_ticket(context: StepContext) -> None:
    if filing := context.project.filings.filter(pk=context.step_request.subject, is_done=False).first():
        filings.carry_out(filing)

"""Records a pull request's new head, and decides whether the verdict and the approval carry over to it."""

from agents.git.diffs import changed_files, same_edits
from tickets.changes import reading, vetting
from tickets.changes.reading import Change
from tickets.core.kinds import Update
from tickets.runtime.context import Interrupted, StepContext
from tickets.shipping import promotions
from tickets.state import transitions
from tickets.steps.pulls import endings


def follow_head(context: StepContext, tip: str) -> None:
    """`tip` is the branch's newest commit. A head that has not moved is a new change too, if its fork has."""
    pull, clone = context.pull, context.clone
    if not tip:
        return
    fork, has_moved = reading.fork_of(clone, pull, tip), tip != pull.head
    if not has_moved and fork == pull.fork:
        return
    # A head that the base has taken in reads as a change of nothing, which could never be found merged.
    is_on_the_base = fork == tip and not pull.policy.only_reviewed
    if is_on_the_base and endings.finish_if_landed(context, pull, clone.tip(pull.base), tip):
        raise Interrupted
    change = context.read_new_change(fork, tip)
    has_caught_up = has_moved and pull.policy.update is Update.CATCH_UP and promotions.has_caught_up(clone, pull, tip)
    is_update = has_caught_up or tip in (pull.updating_to, pull.head)
    is_same = is_update and is_same_content(context, change, pull.fork, pull.head)
    with context.writing():
        pull, ticket = context.pull, context.ticket
        is_forges_own = is_update or tip in (ticket.pushing, ticket.known_tip)
        pull.move_head(tip, same_content=is_same)
        change.keep_on(pull)
        vetting.vet(pull, change)
        if not is_forges_own:
            transitions.record(ticket, f"Somebody pushed {tip[:8]}. It goes through CI and review like any change.")
        elif is_update and not is_same:
            transitions.record(
                ticket, f"On today's {pull.base} it touches other paths or lines, so it is judged again."
            )
        if has_caught_up or not is_forges_own:
            transitions.reconsider_block(ticket, "Somebody pushed to its pull request.")


def is_same_content(context: StepContext, change: Change, old_fork: str, old_head: str) -> bool:
    return same_edits(change.files, changed_files(context.clone, old_fork, old_head))

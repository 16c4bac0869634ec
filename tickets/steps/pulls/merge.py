"""Merges the pull request at the front of the queue, once the landing check has cleared it."""

from datetime import timedelta
from typing import assert_never

from django.utils import timezone

from agents.git import history
from agents.git.clone import BranchInUse
from tickets.changes import messages
from tickets.core import merging
from tickets.core.lifecycle import Cause
from tickets.core.merge_policy import REPLAY_AFTER_REFUSAL
from tickets.core.text import one_line
from tickets.core.waiting import ForHost, ForPerson
from tickets.hosts.base import Enqueued, Impossible, Merged, MergeResult, NeedsPerson, NotYet
from tickets.hosts.queues import OWN_QUEUE
from tickets.models import Event, Pause, Project
from tickets.runtime.context import Blocked, StepContext
from tickets.state import pauses, trains, transitions
from tickets.steps.pulls import dismissals, endings, landing, train_check, update, watch
from tickets.steps.pulls.heads import follow_head
from tickets.steps.sync import base_branch


def merge(context: StepContext) -> None:
    if not watch.watch(context, before_merge=True):
        _retry_soon(context, "it has not seen the last push")
        return
    base, tip = context.fetch(context.pull.branch, base=context.pull.base)
    if context.pull.fork != base and endings.finish_if_landed(context, context.pull, base, tip):
        return
    follow_head(context, tip)
    if context.project.ci == Project.CISource.HOST and context.pull.base == context.project.base:
        base_branch.look(context, base)
    if not landing.is_cleared(context):
        return
    branch = history.commits(context.clone, context.pull.head, base)
    pull, project = context.pull, context.project
    is_unsigned = update.must_be_signed_again(context, branch)
    if pull.fork == base and merging.lands_as_it_is(pull.policy, project.merge_method, branch) and not is_unsigned:
        _merge(context, base, branch)
    elif merging.may_yet_be_rewritten(pull.policy, pull.time_idle, project.poll_seconds):
        _retry_soon(context, "Release Please has not yet rewritten it for the last merge")
    else:
        try:
            update.bring_up_to_date(context, base)
        except BranchInUse as error:
            _follow(context, NeedsPerson(str(error)))


def _merge(context: StepContext, base: str, branch: list[history.Commit]) -> None:
    head, method = context.pull.head, merging.method_for(context.pull.policy, _method_setting(context), branch)
    message, is_train = messages.of_merge(context.project, context.pull, branch), context.pull.policy.is_train
    if not is_train:
        landing.check(context, base)
    elif not train_check.check(context):
        _retry_soon(context, "its base or one of its changes has moved")
        return
    with context.writing():  # the owner's last chance to have stopped it
        context.stop_if_paused()
        if not (landing.is_cleared(context) and train_check.is_cleared(context)):
            return
        context.pull.merged_onto = base
    order = (context.pull.number, head, method.value, context.clone.signed_off(message))
    result = context.host.requeue(*order) if context.pull.dequeued else context.host.merge_onto(base, *order)
    if is_train and isinstance(result, NeedsPerson) and result.in_checkout:
        with context.writing():  # those of its changes that the checkout is in the way of will say so
            transitions.close(context.ticket, "Something in the folder's checkout is in the train's way.")
    elif is_train and (refusal := _refusal_of_train(context, result)):
        with context.writing():
            trains.give_up(context.ticket, refusal)
    else:
        _follow(context, result)


def _method_setting(context: StepContext) -> str:
    setting = context.project.merge_method
    if not context.pull.policy.is_train:
        return setting
    return merging.method_for_train(setting, context.host.repository().merge_methods) or merging.Method.MERGE


def _refusal_of_train(context: StepContext, result: MergeResult) -> str:
    """A train waits for no person and for no queue, as its riders can go without it."""
    if isinstance(result, Enqueued):
        return OWN_QUEUE
    is_final = not isinstance(result, NotYet) or context.pull.time_idle > REPLAY_AFTER_REFUSAL
    return f"the host refused a merge train, as {result.reason}" if is_final and not isinstance(result, Merged) else ""


def _follow(context: StepContext, result: MergeResult) -> None:
    match result:
        case Merged(sha):
            endings.confirm_merge(context, context.pull, context.pull.head, sha)
        case Enqueued():
            with context.writing(even_if_stopped=True):
                context.pull.enqueued, context.pull.dequeued = True, False
                context.pull.waiting, context.pull.poll_at = None, timezone.now()
        case NotYet(reason):
            _retry_soon(context, reason)
            _let_others_pass(context)
        case NeedsPerson(reason):
            _wait_for_person(context, reason)
        case Impossible(reason, for_every_pull):
            if watch.watch(context):  # a refusal can hide a merge that has just landed
                if for_every_pull:
                    _pause_new_work(context, reason)
                raise Blocked(Cause.MERGE, f"The host refuses the merge: {reason}")
        case _:
            assert_never(result)


def _pause_new_work(context: StepContext, refusal: str) -> None:
    reason = f"{context.project} is paused, as the host refuses its merges: {refusal}. Mend that, and resume."
    with context.writing():
        pauses.pause(Pause.Cause.PREFLIGHT, reason, context.project)


def _wait_for_person(context: StepContext, reason: str) -> None:
    dismissal = dismissals.report_dismissals(context)
    with context.writing():
        pull, now = context.pull, timezone.now()
        if not (isinstance(pull.waiting, ForPerson) or dismissal):  # the owner has been told of a dismissal
            transitions.record(context.ticket, reason, kind=Event.Kind.TROUBLE)
        pull.waiting, pull.queued_at = ForPerson(one_line(f"{reason}. {dismissal}" if dismissal else reason, 700)), now
        pull.merge_at = now + timedelta(hours=1)  # each full look at the pull request brings a try sooner


def _retry_soon(context: StepContext, refusal: str) -> None:
    with context.writing():
        context.pull.waiting = ForHost(one_line(refusal, 500))
        context.pull.merge_at = timezone.now() + merging.retry_delay(context.pull.time_idle)


def _let_others_pass(context: StepContext) -> None:
    with context.writing():
        if merging.loses_its_turn(context.pull.time_idle):
            context.pull.queued_at = timezone.now()

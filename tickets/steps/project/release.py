"""With `release_when=promotion`, releases what a promotion has merged."""

from datetime import timedelta

from django.utils import timezone

from tickets.errors import NothingToDo, Refused
from tickets.models import Event, StepRequest
from tickets.runtime.context import StepContext
from tickets.shipping import releases


def tag(context: StepContext) -> None:
    project, step_request, now = context.project, context.step_request, timezone.now()
    promotion = project.pulls.get(pk=step_request.subject)
    deadline = (promotion.merged_at or now) + timedelta(seconds=project.ci_timeout_seconds * project.ci_waits)
    try:
        release = releases.draft(project, sha=promotion.merge_sha)
        context.stop_if_paused()
        releases.cut(project, release, step_request.actor)
    except Refused as refusal:
        with context.writing():
            if isinstance(refusal, releases.StillBuilding) and now < deadline:
                StepRequest.objects.filter(pk=step_request.pk).update(
                    due_at=now + timedelta(seconds=project.poll_seconds)
                )
            else:
                kind = Event.Kind.NOTED if isinstance(refusal, NothingToDo) else Event.Kind.TROUBLE
                project.events.create(kind=kind, text=str(refusal))

"""With `release_when=promotion`, releases what a promotion has merged."""

from datetime import timedelta

from django.utils import timezone

from tickets.errors import NothingToDo, Refused
from tickets.models import Chore, Event
from tickets.runtime.context import Assignment
from tickets.shipping import releases


def tag(work: Assignment) -> None:
    project, chore, now = work.project, work.chore, timezone.now()
    promotion = project.pulls.get(pk=chore.subject)
    deadline = (promotion.merged_at or now) + timedelta(seconds=project.ci_timeout_seconds * project.ci_waits)
    try:
        release = releases.draft(project, sha=promotion.merge_sha)
        work.heed_pause()
        releases.cut(project, release, chore.actor)
    except Refused as refusal:
        with work.writing():
            if isinstance(refusal, releases.StillBuilding) and now < deadline:
                Chore.objects.filter(pk=chore.pk).update(due_at=now + timedelta(seconds=project.poll_seconds))
            else:
                kind = Event.Kind.NOTED if isinstance(refusal, NothingToDo) else Event.Kind.TROUBLE
                project.events.create(kind=kind, text=str(refusal))

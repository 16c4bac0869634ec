"""The two django-q tasks. Running either twice is harmless."""

from django.conf import settings

from tickets import scheduler, wake
from tickets.models import Worker
from tickets.steps import runner


def tick() -> None:
    # Apart from the tick's transaction, so that a tick that fails is not asked for again at once.
    Worker.objects.filter(name=settings.FORGE_WORKER).update(tick_asked_at=None, wake_at=None)
    scheduler.tick()


def run_step(job_id: int) -> None:
    runner.run(job_id)
    scheduler.tick()  # at once, and without another trip through the queue
    wake.tell_other_machines()

"""The two django-q tasks. Running either twice is harmless."""

from django.conf import settings

from tickets.engine import runner, scheduler
from tickets.models import Worker
from tickets.runtime import task_queue


def tick() -> None:
    # Apart from the tick's transaction, so that a tick that fails is not asked for again at once.
    Worker.objects.filter(name=settings.FORGE_WORKER).update(tick_asked_at=None, wake_at=None)
    scheduler.tick()


def run_step(job_id: int) -> None:
    runner.run(job_id)
    scheduler.tick()  # at once, and without another trip through the queue
    task_queue.tell_other_machines()

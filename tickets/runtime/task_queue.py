"""The queue only wakes workers: what there is to do is in the tables."""

from django.conf import settings
from django.utils import timezone
from django_q.tasks import async_task

from tickets.models import Job, Worker, locked


def ask_for_tick() -> None:
    """Queues a tick on every running worker that has none on its way."""
    with locked():
        for worker in Worker.objects.filter(serving=True, tick_asked_at=None):
            send_tick(worker)


def tell_other_machines() -> None:
    """What a step has changed may be theirs to act on, such as the next turn in a merge queue."""
    for worker in Worker.objects.filter(serving=True, tick_asked_at=None).exclude(name=settings.FORGE_WORKER):
        send_tick(worker)


def send_tick(worker: Worker) -> None:
    with locked():
        Worker.objects.filter(pk=worker.pk, tick_asked_at=None).update(tick_asked_at=timezone.now())
        async_task("tickets.tasks.tick", cluster=worker.name)


def enqueue(job: Job) -> None:
    async_task("tickets.tasks.run_step", job.pk, cluster=job.worker.name)

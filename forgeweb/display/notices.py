"""The pauses, outages and warnings that the pages show about Forge as a whole."""

from forgeweb.demo import SCRIPTED
from tickets.models import Pause, Preflight, Project, Worker


class Notices:
    def __init__(self) -> None:
        projects, workers = list(Project.objects.defer("token", "env")), list(Worker.objects.all())
        self.pauses = list(Pause.objects.select_related("project"))
        self.is_paused = any(pause.cause == Pause.Cause.OWNER and not pause.project_id for pause in self.pauses)
        self.unreachable = [project for project in projects if project.problem]
        self.silent_workers = [worker for worker in workers if worker.serving and not worker.is_ticking]
        self.lost_workers = [worker for worker in workers if worker.lost and not worker.is_retired]
        self.preflights = list(
            Preflight.objects.exclude(problem="").filter(project__problem="").select_related("project")
        )
        self.unconfined = sorted(
            {_unconfined(worker) for worker in workers if worker.sandbox_problem and not worker.lost}
        )
        self.scripted = [project for project in projects if project.dev_model == SCRIPTED]
        self.has_projects = bool(projects)

    @property
    def outages(self) -> int:
        return len(self.pauses) + len(self.unreachable) + len(self.silent_workers) + len(self.preflights)


def _unconfined(worker: Worker) -> str:
    return worker.sandbox_problem if worker.is_main else f"On {worker}: {worker.sandbox_problem}"

"""What the owner should know of Forge as a whole."""

from forgeweb.demo import SCRIPTED
from tickets.models import Pause, Project, Worker


class Notices:
    def __init__(self) -> None:
        projects, workers = list(Project.objects.defer("token", "env")), list(Worker.objects.all())
        self.pauses = list(Pause.objects.select_related("project"))
        self.is_paused = any(pause.cause == Pause.Cause.OWNER and not pause.project_id for pause in self.pauses)
        self.unreachable = [project for project in projects if project.problem]
        self.silent_workers = [worker for worker in workers if worker.serving and not worker.is_ticking]
        self.unconfined = sorted({worker.sandbox_problem for worker in workers} - {""})
        self.scripted = [project for project in projects if project.dev_model == SCRIPTED]
        self.has_projects = bool(projects)

    @property
    def outages(self) -> int:
        return len(self.pauses) + len(self.unreachable) + len(self.silent_workers)

"""The pauses, outages and warnings that the pages show about Forge as a whole."""

from django.db.models import Q

from forgeweb.demo import SCRIPTED
from tickets.models import Pause, Preflight, Project, RecipeTrial, Worker


class Notices:
    def __init__(self) -> None:
        projects, workers = list(Project.objects.defer("token", "env")), list(Worker.objects.all())
        self.pauses = list(Pause.objects.select_related("project"))
        self.owners_pause = next((p for p in self.pauses if p.cause == Pause.Cause.OWNER and not p.project_id), None)
        self.unreachable = [project for project in projects if project.problem]
        self.silent_workers = [worker for worker in workers if worker.serving and not worker.is_ticking]
        self.lost_workers = [worker for worker in workers if worker.lost and not worker.is_retired]
        self.preflights = list(
            Preflight.objects.exclude(problem="").filter(project__problem="").select_related("project")
        )
        self.trials = _trials_to_act_on(self.pauses)
        self.unconfined = sorted(
            {_unconfined(worker) for worker in workers if worker.sandbox_problem and not worker.lost}
        )
        self.scripted = [project for project in projects if project.dev_model == SCRIPTED]
        self.train_offers = [p for p in projects if p.train_offer == Project.TrainOffer.OPEN and p.merge_train == 1]
        self.without_trains = [project for project in projects if project.is_without_trains]
        self.has_projects = bool(projects)

    @property
    def outages(self) -> int:
        return len([*self.pauses, *self.unreachable, *self.silent_workers, *self.preflights, *self.trials])


def _trials_to_act_on(pauses: list[Pause]) -> list[RecipeTrial]:
    """An agent's recipe that has passed, learned hosts, and a recipe that has failed where no pause says so."""
    paused = [pause.project_id for pause in pauses if pause.cause == Pause.Cause.PREFLIGHT]
    has_failed = Q(by_agent=False, state=RecipeTrial.State.FAILED) & ~Q(project__in=paused) & ~Q(gates="")
    trials = RecipeTrial.objects.filter(has_failed | Q(by_agent=True, state=RecipeTrial.State.PASSED) | ~Q(hosts=""))
    return [trial for trial in trials.select_related("project") if trial.is_current]


def _unconfined(worker: Worker) -> str:
    return worker.sandbox_problem if worker.is_main else f"On {worker}: {worker.sandbox_problem}"

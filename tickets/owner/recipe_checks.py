"""The owner tries a project's setup and gates, has an agent mend them or Forge learn their hosts, and accepts that."""

from collections.abc import Sequence

from tickets.changes import recipes
from tickets.core.steps import Step
from tickets.errors import Refused
from tickets.models import Project, RecipeTrial, StepRequest, locked
from tickets.models.fields import lines
from tickets.owner import projects
from tickets.runtime import task_queue

NO_PROPOSAL = "There is no such proposal for today's settings. Ask with `project check {} {}`."


def step_of(trial: RecipeTrial) -> Step:
    return Step.MEND_RECIPE if trial.by_agent else Step.TRY_RECIPE


def ask(project: Project, actor: str, *, by_agent: bool = False, learns: bool = False) -> RecipeTrial:
    """One that is under way is not begun twice."""
    with locked():
        trial = project.trials.filter(by_agent=by_agent, learns=learns, state=RecipeTrial.State.RUNNING).first()
        trial = trial or project.trials.create(by_agent=by_agent, learns=learns, summary="Waiting to start.")
        if not project.step_requests.filter(step=step_of(trial), subject=trial.pk).exists():
            StepRequest.ask(project, step_of(trial), trial.pk, actor)
        task_queue.ask_for_tick()
    return trial


def cancel(trial: RecipeTrial) -> None:
    with locked():
        requests = trial.project.step_requests.filter(step=step_of(trial), subject=trial.pk)
        trial.project.jobs.filter(step_request__in=requests).update(stop_asked=True)
        requests.delete()
        RecipeTrial.objects.filter(pk=trial.pk, state=RecipeTrial.State.RUNNING).delete()


def latest(project: Project, *, by_agent: bool = False) -> RecipeTrial | None:
    """None if the settings have changed since."""
    trial = project.trials.filter(by_agent=by_agent).first()
    return trial if trial and trial.is_current else None


def learned(project: Project) -> RecipeTrial | None:
    """The trial whose hosts the owner can allow, if there is one for today's settings."""
    trial = project.trials.filter(learns=True).first()
    return trial if trial and trial.is_current and trial.has_proposal else None


def accept_hosts(stale: Project, actor: str, shown: int | None = None, chosen: Sequence[str] | None = None) -> None:
    """Allows the learned hosts, or those `chosen` of them, and restricts the network."""
    with locked():
        project = Project.objects.get(pk=stale.pk)
        if not (trial := learned(project)) or shown not in (None, trial.pk):
            raise Refused(NO_PROPOSAL.format(project, "--learn"))
        hosts = [entry for entry in lines(trial.hosts) if chosen is None or entry in chosen]
        projects.allow_hosts(project, hosts, actor, restrict=True)
        if hosts == lines(trial.hosts):  # then its result holds for the new settings
            project.refresh_from_db()
            project.trials.exclude(pk=trial.pk).exclude(state=RecipeTrial.State.RUNNING).delete()
            trial.fingerprint = project.preflight_fingerprint
        trial.hosts = ""
        trial.save()


def accept(stale: Project, actor: str, shown: int | None = None) -> RecipeTrial:
    """Puts the agent's recipe to use. `shown` is the trial that the owner was looking at."""
    project = Project.objects.get(pk=stale.pk)
    trial = latest(project, by_agent=True)
    if not trial or shown not in (None, trial.pk):
        raise Refused(NO_PROPOSAL.format(project, "--mend"))
    if trial.state != RecipeTrial.State.PASSED:
        raise Refused(f"The agent's recipe has not passed, so it cannot be accepted. {trial.summary}")
    projects.change(project, recipes.as_settings(trial.recipe), actor)
    with locked():
        project.refresh_from_db()
        project.trials.exclude(pk=trial.pk).exclude(state=RecipeTrial.State.RUNNING).delete()
        trial.by_agent, trial.fingerprint = False, project.preflight_fingerprint
        trial.save()
    return trial

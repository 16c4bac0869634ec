"""Adding a project and changing it. Everything is checked against the host before anything is stored."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from django.utils import timezone

from agents.gates.recipes import Recipe
from agents.git.runner import git_problem
from agents.worktrees.worktree import remove_folder
from tickets.changes import push_rules, recipes
from tickets.core.lifecycle import ACTIVE, Kind, Status
from tickets.core.steps import Step
from tickets.errors import Refused, refusing
from tickets.hosts.address import hostname
from tickets.hosts.base import Repository
from tickets.hosts.registry import HOSTS, WELL_KNOWN, host_of
from tickets.models import Pause, Project, locked
from tickets.models.fields import lines
from tickets.models.project import SETTINGS
from tickets.owner import moves
from tickets.owner.advice import Advice, advice_for
from tickets.owner.project_form import apply_settings
from tickets.runtime import paths, task_queue
from tickets.state import pauses

OFFERED_TRAIN = 8
LIFTED_BY_SETTINGS = (
    Pause.Cause.BROKEN_BASE,
    Pause.Cause.PREFLIGHT,
    Pause.Cause.UNKNOWN_MODEL,
    Pause.Cause.CANNOT_START,
)


def find(name: str) -> Project:
    if project := Project.objects.filter(name__iexact=name.strip()).first():
        return project
    names = ", ".join(Project.objects.values_list("name", flat=True))
    remedy = f"Use one of: {names}." if names else "Add it with `forgeweb project add`."
    raise Refused(f"There is no project {name!r}. {remedy}")


def infer_host(source: str) -> str:
    with refusing():
        name = hostname(source.strip())
    if kind := WELL_KNOWN.get(name.removeprefix("www.")) if name else "local":
        return kind
    raise Refused(f"Forge cannot tell what {name} runs. Name it with --host: {', '.join(sorted(HOSTS))}.")


def add(name: str, source: str, host: str, token: str, values: Mapping[str, str]) -> tuple[Project, list[Advice]]:
    """Returns the project, and advice for its owner. Without `gates` among the values, a recipe is proposed."""
    with checked_project(name, source, host, token, values) as (project, advice), locked():
        _check_is_new(project)
        project.save()
        project.events.create(text=f"Added the project {project}.", actor="owner")
        task_queue.ask_for_tick()
    return project, advice


@contextmanager
def checked_project(
    name: str, source: str, host: str, token: str, values: Mapping[str, str]
) -> Iterator[tuple[Project, list[Advice]]]:
    """Yields an unsaved project that has passed every check, and advice. Its clone is removed unless it is saved."""
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,49}", name, re.ASCII):
        raise Refused(f"{name!r} cannot be a project's name. Use up to 50 ASCII letters, digits, - and _.")
    if problem := git_problem():
        raise Refused(problem)
    with refusing():
        project = Project(name=name, host=host, source=HOSTS[host].normalise(source.strip()), token=_token(token))
        project.ci = Project.CISource.HOST if HOSTS[host].has_ci else Project.CISource.GATES
        _check_is_new(project)
        apply_settings(project, values)
        repository = _connect(project)
    project.base = project.base or repository.default_branch
    project.commit_author = project.commit_author or repository.commit_author
    if "merge_method" not in values:
        project.merge_method = next((m for m in Project.MergeMethod if m in repository.merge_methods), "rebase")
    clone = paths.clone_of(project)
    try:
        with refusing():
            tip = _check_repository(project, repository, values, is_new_token=True)
            if "gates" not in values:
                project.proposed = "\n".join(name for name in recipes.SETTINGS if name not in values)
                recipes.adopt(project, next(iter(recipes.proposals(clone, tip)), Recipe()))
            advice = list(advice_for(project, repository, tip, given=values))
        yield project, advice
    finally:
        if not Project.objects.filter(name=name).exists():
            remove_folder(clone.path)
            remove_folder(clone.path.with_suffix(".lock"))


def change(stale: Project, values: Mapping[str, str], actor: str, *, token: str = "", source: str = "") -> None:
    project = Project.objects.get(pk=stale.pk)
    old_base, old_source, old_gates = project.base, project.source, (project.ci, project.preflight_fingerprint)
    old_hosts = set(project.host_rules)
    old_commits = _how_commits_are_made(project)
    if token and project.host == "local":
        raise Refused(f"{project} is a folder, which has no token.")
    with refusing():
        project.source = HOSTS[project.host].normalise(source.strip()) if source else old_source
        project.token, has_moved = _token(token) or project.token, project.source != old_source
        if has_moved:
            _connect(project)
            moves.check_same_repository(project, values.get("base", "").strip() or old_base)
        apply_settings(project, values)
        changed = [*values, *(["token", "login"] if token else []), *(["source"] if source else [])]
        if token or source or any(SETTINGS[name].checked_on_host for name in values):
            _check_repository(project, _connect(project), values, is_new_token=bool(token or source))
    with locked():
        if project.base != old_base:
            _leave_old_base(project, old_base)
        project.sync_at = project.full_sync_at = project.pulls_at = timezone.now()
        project.quiet_until = project.no_trains_until = None
        project.preflights.update(retry_at=None)
        still_proposed = Project.objects.values_list("proposed", flat=True).get(pk=project.pk)
        project.proposed = "\n".join(name for name in lines(still_proposed) if name not in values)
        timing = ("sync_at", "full_sync_at", "pulls_at", "quiet_until", "no_trains_until")
        project.save(update_fields=[*changed, "proposed", *timing])
        if has_moved:
            project.jobs.exclude(step=Step.FREE_WORKTREE).update(stop_asked=True)  # they have the old address
        if has_moved and project.host == "local":
            moves.move_folder(project, old_source)
        only_allows_more = set(values) == {"allowed_hosts"} and old_hosts <= set(project.host_rules)
        _reconsider_pulls(project, *old_gates, only_red=only_allows_more)
        if _how_commits_are_made(project) != old_commits:
            project.pulls.filter(state="open", ticket__kind=Kind.TRAIN).update(update_due=True)
        project.jobs.filter(step=Step.MERGE).update(stop_asked=True)  # a merge under way used the old settings
        project.events.create(text=f"Changed {', '.join(name for name in changed if name != 'login')}.", actor=actor)
        pauses.lift(project.pauses.filter(cause__in=LIFTED_BY_SETTINGS), "The settings have changed.", actor)
        task_queue.ask_for_tick()


def allow_hosts(stale: Project, hosts: Sequence[str], actor: str, *, restrict: bool = False) -> None:
    """Adds to `allowed_hosts`. No host is asked about these settings, so two taps at once can take turns."""
    with locked():
        project = Project.objects.get(pk=stale.pk)
        values = {"allowed_hosts": "\n".join([project.allowed_hosts, *hosts])}
        change(project, values | ({"network": Project.Network.RESTRICTED} if restrict else {}), actor)
        project.tickets.filter(base_waits__gt=0).update(not_before=None)


def disallow_hosts(stale: Project, hosts: Sequence[str], actor: str) -> None:
    with locked():
        project = Project.objects.get(pk=stale.pk)
        allowed = lines(project.allowed_hosts)
        apply_settings(project, {"allowed_hosts": "\n".join(hosts)})  # in memory, for their stored spelling
        if unknown := [entry for entry in lines(project.allowed_hosts) if entry not in allowed]:
            raise Refused(f"{unknown[0]} is not in allowed_hosts, which has: {', '.join(allowed) or 'nothing'}.")
        kept = [entry for entry in allowed if entry not in lines(project.allowed_hosts)]
        change(project, {"allowed_hosts": "\n".join(kept)}, actor)


def _how_commits_are_made(project: Project) -> tuple[object, ...]:
    return project.merge_method, project.sign_off, project.signing_key


def answer_train_offer(project: Project, actor: str, *, accepts: bool) -> None:
    unanswered = Project.objects.filter(pk=project.pk, train_offer=Project.TrainOffer.OPEN, merge_train=1)
    if not unanswered.exists():
        raise Refused(f"That has been answered already. Change merge_train in the settings of {project}.")
    if accepts:
        change(project, {"merge_train": str(OFFERED_TRAIN)}, actor)
    Project.objects.filter(pk=project.pk).update(train_offer=Project.TrainOffer.ANSWERED)


def _reconsider_pulls(project: Project, old_ci: str, old_fingerprint: str, *, only_red: bool) -> None:
    """A CI result from before the change does not count if other checks produced it."""
    pulls, now = project.pulls.filter(state="open"), timezone.now()
    pulls.update(poll_at=now, read_all_at=now)
    if project.ci != old_ci:
        pulls.update(stand_in="", ci_is_absent=False, ci_needs_person=False)
    elif project.preflight_fingerprint == old_fingerprint:
        return
    elif project.ci == Project.CISource.HOST:
        pulls = pulls.exclude(stand_in="")
    pulls = pulls.filter(ci="red") if only_red else pulls
    project.jobs.filter(step__in=(Step.CHECK, Step.WATCH), pull__in=pulls).update(stop_asked=True)
    pulls.update(ci="pending", ci_summary="", ci_since=now)


def _leave_old_base(project: Project, old_base: str) -> None:
    """Refuses while a ticket has work on the old base, and forgets saved work: it would bring that branch with it."""
    if busy := project.tickets.filter(status__in=ACTIVE).exclude(status=Status.READY, has_work=False).first():
        raise Refused(f"{busy} has work on {old_base}. Let it merge, or cancel it, before you change the base.")
    project.tickets.filter(has_work=True).update(has_work=False, known_tip="", pushing="", repair="", feedback="")
    project.tickets.update(conflicts="", unresolved="", owners_commits="")


def _token(written: str) -> str:
    if not re.fullmatch(r"[!-~]*", token := written.strip()):
        raise Refused("The token has a space or an unusual character in it. Copy it again.")
    return token


def _check_is_new(project: Project) -> None:
    if Project.objects.filter(name__iexact=project.name).exists():
        raise Refused(f"The project {project} exists already. Change it with `project set`, or pick another name.")
    if other := Project.objects.filter(source__iexact=project.source).first():
        raise Refused(f"{project.source} is already the project {other}. Change that one with `project set`.")


def _connect(project: Project) -> Repository:
    if HOSTS[project.host].has_ci and not project.token:
        raise Refused(
            f"{HOSTS[project.host].label} needs a token. Put it in a variable, and name that with --token-env."
        )
    repository = host_of(project).repository()
    if not repository.can_push:
        raise Refused(f"Forge may not push to {project.source}. Give it, or its token, write access.")
    project.login = repository.login
    return repository


def _check_repository(
    project: Project, repository: Repository, values: Mapping[str, str], *, is_new_token: bool
) -> str:
    """Checks the settings and the token against the host. Returns the base's tip."""
    if project.merge_method not in repository.merge_methods:
        allowed = " or ".join(sorted(repository.merge_methods))
        raise Refused(f"The repository does not allow merge_method={project.merge_method}. Use {allowed}.")
    if project.board:
        host_of(project).board(project.board).todo()  # raises if the token cannot read the board
    clone = paths.clone_of(project)
    (tip,) = clone.fetch(project.base)
    if not tip:
        raise Refused(f"{project.source} has no branch {project.base}. Commit to it first, or set another `base`.")
    if is_new_token and (problem := token_problem(project, tip)):
        raise Refused(problem)
    if "branch_prefix" in values and (problem := push_rules.branch_problem(clone, f"{project.branch_prefix}N")):
        raise Refused(problem)
    return tip


def token_problem(project: Project, tip: str) -> str:
    """Tries what the token can do. What the host says of permissions is about its user."""
    if refusal := paths.clone_of(project).why_no_push(tip):
        return f"The token may not push ({refusal}). Make one that may write to the repository."
    return host_of(project).token_problem()

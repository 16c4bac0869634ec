"""Tries a project's recipe on its untouched base. While the recipe is Forge's own proposal, it is mended by rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.utils import timezone

from agents.gates.recipes import Recipe
from agents.gates.runner import Failure
from agents.sandbox import Sandbox
from tickets.changes import recipes
from tickets.core.text import one_line
from tickets.models import Event, Pause, Project, RecipeTrial
from tickets.models.fields import lines
from tickets.runtime.context import Interrupted, SandboxAndEndOfSetup, StepContext
from tickets.runtime.trial_log import TrialLog
from tickets.state import pauses
from tickets.steps.gates import commands

MOST_TRIES_TO_LEARN = 4
NO_GATES = "There are no gates, so nothing was checked."


@dataclass(frozen=True)
class Result:
    recipe: Recipe  # without the gates that were dropped
    failure: Failure | None = None
    dropped: Sequence[Failure] = ()
    hosts: Sequence[str] = ()  # the entries that allowed_hosts lacks for it, if it was to learn them


def try_as_asked(context: StepContext) -> None:
    """`project check`, and its page."""
    trial = context.project.trials.filter(pk=context.step_request.subject, state=RecipeTrial.State.RUNNING).first()
    if trial and not ((result := try_own_recipe(context, trial)).failure or result.hosts):
        with context.writing():
            paused = pauses.affecting(context.project).filter(cause=Pause.Cause.PREFLIGHT)
            pauses.lift(paused, "Setup and the gates have passed.", context.step_request.actor)


def try_own_recipe(context: StepContext, trial: RecipeTrial) -> Result:
    """If the settings change meanwhile, as when another trial settles the proposal, the step begins again."""
    project, log, (tip,) = context.project, TrialLog(trial), context.fetch(tags=True)
    is_proposed, results, failure = "gates" in lines(project.proposed), [], None
    project.refused_hosts.filter(ticket=None).delete()
    for recipe in recipes.candidates(project, context.clone, tip):
        results.append((_learn if trial.learns else attempt)(context, tip, recipe, log, may_drop=is_proposed))
        if not (failure := results[-1].failure) or is_forges_doing(failure):
            break
    result = results[0] if failure and not is_forges_doing(failure) else results[-1]
    with context.writing():
        stored = Project.objects.get(pk=project.pk)
        if (stored.preflight_fingerprint, stored.proposed) != (project.preflight_fingerprint, project.proposed):
            raise Interrupted
        unused = ", ".join(f"`{gate}`" for gate in results[0].recipe.gates if gate not in result.recipe.gates)
        without = unused and f", without {unused}"
        plainer = f"The first recipe that was proposed failed, so a plainer one is used{without}."
        notes = [plainer] * (result is not results[0] and not result.failure)
        notes += [f"`{failed.command}` was dropped, as it fails on {project.base}." for failed in result.dropped]
        if is_proposed and not result.failure and result.recipe.gates:
            _settle(project, result.recipe, notes)
        finish(trial, project, result, notes)
    return result


def is_forges_doing(failure: Failure) -> bool:
    """A refused host or a limit is the owner's to lift. It is no reason to drop a gate, or to pay for a new recipe."""
    return bool(failure.refused or failure.excess)


def attempt(context: StepContext, tip: str, recipe: Recipe, log: TrialLog, *, may_drop: bool = False) -> Result:
    """With `may_drop`, a gate that fails is left out, as long as the tests pass."""
    with context.checkout_for_gates(tip) as checkout:
        return _attempt_in(checkout, context, tip, recipe, log, may_drop)


def _learn(context: StepContext, tip: str, recipe: Recipe, log: TrialLog, *, may_drop: bool) -> Result:
    """A call to a port of this machine is seen only once it has failed, so the run is repeated with that port open."""
    ports: list[str] = []
    for _ in range(MOST_TRIES_TO_LEARN):
        with context.checkout_for_gates(tip, learned=ports) as checkout:
            result, network = _attempt_in(checkout, context, tip, recipe, log, may_drop), checkout[0].network
            reached, refused = (network.learned(), network.refused()) if network else ([], {})
        missed = [str(call.destination) for call in refused if call.destination.is_loopback]
        ports = [*ports, *missed]
        if not (result.failure and missed):
            break
        log.feed(f"It calls {', '.join(missed)} on this machine, so it runs again with that open.\n".encode())
    return replace(result, hosts=list(dict.fromkeys([*(e for call in reached for e in call.entries), *ports])))


def _attempt_in(
    checkout: SandboxAndEndOfSetup, context: StepContext, tip: str, recipe: Recipe, log: TrialLog, may_drop: bool
) -> Result:
    sandbox, end_setup = checkout
    if failure := _run(context, recipe.setup, sandbox, log):
        return Result(recipe, failure)
    if recipe.setup:
        end_setup()
    dropped, of_packages = [], commands.gates_for(context, tip)[len(context.project.gate_commands) :]
    with commands.services(context, sandbox) as services:
        for gate in [*recipe.gates, *of_packages]:
            if not (failure := services.first_death() or _run(context, gate, sandbox, log)):
                continue
            if death := services.first_death():
                log.feed(f"$ {death.command}\n{death.output}\n".encode())
            is_optional = may_drop and recipe.test_command and gate not in (recipe.test_command, *of_packages)
            if death or not is_optional or is_forges_doing(failure):
                return Result(recipe, death or failure)
            if failure.timed_out or _run(context, gate, sandbox, log):  # it is dropped for good, so not by chance
                dropped.append(failure)
    kept = tuple(gate for gate in recipe.gates if gate not in [failed.command for failed in dropped])
    return Result(replace(recipe, gates=kept), dropped=dropped)


def finish(trial: RecipeTrial, project: Project, result: Result, notes: Sequence[str] = ()) -> None:
    """Stores the result, in place of the earlier ones of its kind. Call it inside `writing()`."""
    count = len(result.recipe.gates)
    trial.state = RecipeTrial.State.PASSED if count and not result.failure else RecipeTrial.State.FAILED
    trial.summary = f"{count} gate{'s' * (count > 1)} passed on {project.base}." if count else NO_GATES
    if result.failure:
        trial.summary = commands.report(result.failure).partition("\n")[0]
        trial.summary += f" {result.failure.excess.remedy}" if result.failure.excess else ""
    trial.recipe, trial.notes, trial.hosts = result.recipe, "\n".join(notes), "\n".join(result.hosts)
    trial.fingerprint, trial.changed_at = project.preflight_fingerprint, timezone.now()
    trial.save()
    earlier = project.trials.filter(by_agent=trial.by_agent, pk__lt=trial.pk)
    if not trial.learns:  # a preflight must not take away the hosts that the owner is about to allow
        earlier = earlier.filter(hosts="")
    earlier.exclude(pk__in=project.step_requests.values("subject")).delete()


def _run(context: StepContext, command: str, sandbox: Sandbox, log: TrialLog) -> Failure | None:
    if not command:
        return None
    log.say(running := f"Running `{one_line(command, 100)}`.")
    failure = commands.first_failure(context, [command], sandbox, log.feed)
    log.say(running)
    if failure:
        log.feed(f"{failure.output.splitlines()[-1]}\n".encode())  # its exit code
        log.write()
    return failure


def _settle(project: Project, recipe: Recipe, notes: Sequence[str]) -> None:
    """A recipe that has passed is the project's, so that no later outage makes Forge drop a gate."""
    recipes.adopt(project, recipe)
    project.proposed = ""
    project.save(update_fields=[*recipes.SETTINGS, "proposed"])
    for note in notes:
        kind = Event.Kind.TROUBLE if "test" in note else Event.Kind.NOTED  # the owner is told if fewer tests run
        project.events.create(kind=kind, text=f"{project}: {note}")

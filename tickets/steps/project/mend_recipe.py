"""One agent run proposes a recipe where none works. Forge tries it, and only the owner puts it to use."""

from dataclasses import replace

from agents.gates.recipes import Recipe
from agents.interface import Ending
from agents.replies import RecipeReply
from agents.secrets.detection import scrub
from tickets.core.text import one_line, visible
from tickets.models import AgentRun, Event, RecipeTrial
from tickets.runtime import agent_runs
from tickets.runtime.context import Interrupted, StepContext
from tickets.runtime.trial_log import TrialLog
from tickets.state import pauses
from tickets.steps.project import recipe_trials

MOST_GATES = 8
OUTPUT_SHOWN = 12_000


def mend(context: StepContext) -> None:
    project = context.project
    if not (trial := project.trials.filter(pk=context.step_request.subject, state=RecipeTrial.State.RUNNING).first()):
        return
    (tip,), log = context.fetch(tags=True), TrialLog(trial)
    if not trial.gates:  # after a crash, the recipe that was paid for is tried again
        log.say("An agent is reading the repository.")
        if problem := _ask_for_recipe(context, trial, tip):
            with context.writing():
                trial.state, trial.fingerprint = RecipeTrial.State.FAILED, project.preflight_fingerprint
                trial.summary = one_line(f"The agent proposed no recipe. {scrub(problem)}", 500)
                trial.save()
            return
    result = recipe_trials.attempt(context, tip, trial.recipe, log)
    with context.writing():
        recipe_trials.finish(trial, project, result)
        if not result.failure:
            text = f"{project}: an agent has found a setup and gates that pass. Look at them, and accept them."
            project.events.create(kind=Event.Kind.TROUBLE, text=text, page=trial.get_absolute_url())


def _ask_for_recipe(context: StepContext, trial: RecipeTrial, tip: str) -> str:
    """Stores it on the trial, or says why there is none."""
    project = context.project
    failed = project.trials.filter(by_agent=False, state=RecipeTrial.State.FAILED).first()
    shown = {"project": project, "failed": failed, "output": failed.output[-OUTPUT_SHOWN:] if failed else ""}
    outcome = agent_runs.ask_about_project(context, AgentRun.Role.MEND, RecipeReply, tip, **shown)
    if outcome.ending in pauses.OUTAGES:
        TrialLog(trial).say("Waiting until agents can run.")
        raise Interrupted
    if outcome.ending is Ending.STOPPED:
        raise context.stopped()
    if not (reply := outcome.reply) or not (recipe := _recipe_of(reply)).gates:
        return outcome.detail or (reply and reply.reasoning) or "It gave no reason."
    with context.writing(even_if_stopped=True):
        trial.recipe, trial.reasoning = recipe, one_line(scrub(reply.reasoning), 1000)
        trial.save()
    return ""


def _recipe_of(reply: RecipeReply) -> Recipe:
    """The owner accepts what they read, so nothing invisible stays in it."""
    written = [line.strip() for gate in reply.gates for line in visible(gate).split("\n")]
    recipe = Recipe(visible(reply.setup).strip(), (), " ".join(visible(reply.test_command).split("\n")).strip())
    return replace(recipe, gates=tuple(dict.fromkeys(filter(None, [*written[:MOST_GATES], recipe.test_command]))))

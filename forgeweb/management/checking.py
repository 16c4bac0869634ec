"""Runs a recipe's trial for `project check`, and prints its output as it comes."""

import threading

from django.core.management.base import OutputWrapper
from django.db import connection

from tickets.engine import run_inline
from tickets.errors import Refused
from tickets.models import RecipeTrial
from tickets.owner import recipe_checks

POLL_SECONDS = 0.3


def run(trial: RecipeTrial, out: OutputWrapper) -> RecipeTrial:
    """Returns it as it ended. This process or `serve` may run it, so the output is read from its row."""
    project, follower = trial.project, Follower(trial, out)
    again, step = f"forgeweb project check {project}{' --learn' * trial.learns}", recipe_checks.step_of(trial)
    follower.start()
    try:
        run_inline.run_to_the_end(project, step, trial.pk, runs_an_agent=trial.by_agent, again=again)
    except KeyboardInterrupt:
        recipe_checks.cancel(trial)
        raise Refused("The check was stopped.") from None
    finally:
        follower.finish()
    if not (ended := RecipeTrial.objects.filter(pk=trial.pk).first()):
        raise Refused(f"Somebody stopped the check, or began another. Run `{again}`.")
    if ended.gates and (ended.by_agent or ended.notes):
        recipe = [f"setup: {line}" for line in ended.recipe.setup_lines] + [f"gate: {g}" for g in ended.recipe.gates]
        out.write("\n".join(["", *filter(None, [ended.reasoning]), *ended.note_lines, *recipe]))
    return ended


class Follower(threading.Thread):
    def __init__(self, trial: RecipeTrial, out: OutputWrapper) -> None:
        super().__init__(daemon=True)
        self._row, self._out = RecipeTrial.objects.filter(pk=trial.pk), out
        self._printed, self._is_over = 0, threading.Event()

    def run(self) -> None:
        while not self._is_over.wait(POLL_SECONDS):
            self._print_what_is_new()
        connection.close()

    def finish(self) -> None:
        self._is_over.set()
        self.join()
        self._print_what_is_new()

    def _print_what_is_new(self) -> None:
        for dropped, output in self._row.values_list("output_dropped", "output"):
            if new := output[max(self._printed - dropped, 0) :]:
                self._out.write(("…\n" if dropped > self._printed else "") + new)
                self._out.flush()
            self._printed = dropped + len(output)

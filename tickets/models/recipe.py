"""A run of a project's setup and gates on its untouched base."""

from django.db import models
from django.utils import timezone

from agents.gates.recipes import Recipe
from agents.network.rules import Rule, is_private
from tickets.models.fields import lines
from tickets.models.project import Project


class RecipeTrial(models.Model):
    class State(models.TextChoices):
        RUNNING = "running"  # or waiting to
        PASSED = "passed"
        FAILED = "failed"

    project = models.ForeignKey(Project, models.CASCADE, related_name="trials")
    by_agent = models.BooleanField(default=False, help_text="An agent proposed its recipe, which is not in use")
    learns = models.BooleanField(default=False, help_text="It records the hosts that setup and the gates reach")
    hosts = models.TextField(blank=True, help_text="The entries that it proposes for allowed_hosts, one a line")
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    fingerprint = models.CharField(max_length=64, blank=True, help_text="The project's settings when it ended")
    setup = models.TextField(blank=True)
    gates = models.TextField(blank=True)
    test_command = models.TextField(blank=True)
    reasoning = models.TextField(blank=True, help_text="What the agent says of its recipe")
    summary = models.TextField(blank=True, help_text="One line on the result, or on what runs now")
    notes = models.TextField(blank=True, help_text="How Forge changed its own proposal, one a line")
    output = models.TextField(blank=True, help_text="The end of what the commands printed")
    output_dropped = models.PositiveBigIntegerField(default=0, help_text="The characters that came before `output`")
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return f"Trial of the recipe of {self.project}"

    def get_absolute_url(self) -> str:
        return f"/settings/projects/{self.project.name}/check/"

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.setup, tuple(lines(self.gates)), self.test_command)

    @recipe.setter
    def recipe(self, recipe: Recipe) -> None:
        self.setup, self.gates, self.test_command = recipe.setup, "\n".join(recipe.gates), recipe.test_command

    @property
    def is_current(self) -> bool:
        """Whether it still says something about the project, whose settings may have changed."""
        return self.state == self.State.RUNNING or self.fingerprint == self.project.preflight_fingerprint

    @property
    def has_proposal(self) -> bool:
        """Whether it has learned hosts that the owner can allow, or has shown that a restricted network needs none."""
        needs_none = self.state == self.State.PASSED and not self.project.is_restricted
        return self.learns and bool(self.hosts or needs_none)

    @property
    def proposed_hosts(self) -> list[tuple[str, bool]]:
        """Each entry, and whether it is on the owner's machine or network."""
        return [(entry, is_private(Rule.parse(entry).pattern)) for entry in lines(self.hosts)]

    @property
    def note_lines(self) -> list[str]:
        return lines(self.notes)

    @property
    def last_lines(self) -> str:
        return "\n".join(self.output.splitlines()[-12:])

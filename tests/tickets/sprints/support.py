from tests.forgeweb.commands.conftest import Forge
from tickets.models import Plan, Sprint
from tickets.owner import plans, sprints

forge = Forge()


def becomes(world, plan, state):
    world.until(lambda: Plan.objects.get(pk=plan.pk).state == state)
    return Plan.objects.get(pk=plan.pk)


def drafted(world, specification="# Orders\n\nParse, store and show them."):
    return becomes(world, plans.ask(world.project, specification, "owner"), "drafted")


def issues(world):
    """The open ones, as the host has them."""
    return sorted(world.site.host().issues(None).issues, key=lambda issue: issue.number)


def a_sprint(world, count=2, **options):
    numbers = [world.site.issue(f"Feature {place}") for place in range(count)]
    return sprints.start(world.project, "Week 1", "owner", numbers=numbers, **options), numbers


def retrospective(world, sprint):
    world.until(lambda: Sprint.objects.get(pk=sprint.pk).issue and not world.project.step_requests.exists())
    return world.site.host().issue(Sprint.objects.get(pk=sprint.pk).issue.number)

"""Reads merge trains, and runs Forge up to a moment in the life of one."""

from tickets.core.steps import Step
from tickets.engine import scheduler
from tickets.models import Event, HostWrite, Job


def trains(world):
    return world.project.pulls.filter(ticket__kind="train").order_by("pk")


def riders(world):
    return [[seat.rider.ticket.number for seat in train.seats.all()] for train in trains(world)]


def about_to_land(world):
    """Returns the train, and its merge, which has not begun."""
    job = world.until(lambda: scheduler.tick() or Job.objects.filter(step=Step.MERGE, ticket__kind="train").first())
    return job.pull, job


def in_ci(world):
    """Returns the train, on which no check starts until the test sets `ci_runs` again."""
    world.ci_runs = lambda branch: "train" not in branch
    return world.until(trains(world).first)


def all_merge(world, tickets):
    for n in tickets:
        world.reaches(n, "merged")
    world.until(lambda: not (HostWrite.objects.exists() or trains(world).filter(state="open").exists()))
    assert "failure" not in [build.state for build in world.builds if build.branch == "main"]


def landed(world):
    return sorted(int(name[5:-3]) for name in world.site.files() if name.startswith("src/f"))


def troubles():
    return list(Event.objects.filter(kind="trouble").values_list("text", flat=True))

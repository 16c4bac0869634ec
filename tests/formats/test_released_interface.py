"""Programs written against a release import these names, and its queue holds these tasks."""

import pkgutil

import pytest

from tests.forgeweb.pages.rows import a_project
from tickets.models import Chore, Job, Worker

RELEASED = {
    "agents.interface": "Agent Ending Step",
    "agents.process": "Launch run",
    "agents.registry": "AGENTS",
    "agents.sandbox": "Sandbox SandboxError",
    "tickets.actions": "Refused add_ticket answer approve cancel hand_back pause reject resume retry start take_over",
    "tickets.hosts.base": "Host HostError Issue Pull",
    "tickets.hosts.http": "Api",
    "tickets.hosts.registry": "HOSTS host_of",
    "tickets.models": "Chore Event Job Project PullRequest Ticket locked",
    "tickets.notify.channels.base": "ChannelError Destination",
    "tickets.notify.services": "validate_urls",
    "tickets.tasks": "run_step tick",
}


@pytest.mark.parametrize("module", RELEASED)
def test_a_released_import_path_still_offers_its_names(module):
    assert set(RELEASED[module].split()) <= set(dir(pkgutil.resolve_name(module)))


def test_a_step_request_still_answers_to_chore(db):
    project = a_project()
    chore = Chore.objects.create(project=project, step="promote")
    job = Job.objects.create(lane="promote", step="promote", worker=Worker.here(), step_request=chore)
    assert (project.chores.get(), job.chore, job.chore_id) == (chore, chore, chore.pk)

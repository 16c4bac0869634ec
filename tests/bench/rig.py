"""A real `serve` on a real Gitea, with the real CLI, the scripted model and a CI that takes its time."""

import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.ci import Ci
from tests.support.gitea import running_gitea
from tests.support.gitea_site import GiteaSite
from tests.support.scripted_model import ScriptedModel
from tests.support.served import Served
from tests.support.world import World


class TimedCi(Ci):
    def __init__(self, site, seconds):
        super().__init__(site)
        self.began, self.ended, self.seconds = {}, {}, seconds
        self.held = lambda build: time.monotonic() - self.began.setdefault(build.sha, time.monotonic()) < self.seconds

    def _finish(self, build):
        super()._finish(build)
        self.ended.setdefault(build.sha, time.monotonic())


@contextmanager
def forge_on_gitea(ci_seconds=0):
    """It has not been started."""
    binary = shutil.which("gitea") or sys.exit("gitea is not on PATH (conda-forge has it).")
    with tempfile.TemporaryDirectory(prefix="forge-bench-") as name, running_gitea(binary) as server:
        folder = Path(name).resolve()
        forge = Served(GiteaSite(server, folder / "site"), folder / "forge")
        forge.ci = TimedCi(forge.site, ci_seconds)
        with ScriptedModel() as model, forge:
            forge.use_model(model)
            try:
                yield forge
            except Exception:
                print(forge.story())
                raise


def shell_agent(forge):
    """A World that holds the agent's scripts, and the settings that use them."""
    world = World(forge.site, forge.folder.with_name("agent"))
    roles = dict.fromkeys(("dev_agent", "review_agent", "triage_agent"), "command")
    return world, roles | {"agent_command": f"sh {world.folder}/agent.sh", "sandbox_paths": f"{world.folder}:rw"}


def seconds_of(act, *args):
    started = time.monotonic()
    act(*args)
    return time.monotonic() - started

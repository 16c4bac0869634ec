"""The restore of docs/operating.md, line for line."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.model_api import Hang, bash
from tests.support.scripted_model import asks, develops, feature
from tests.support.sites import READY
from tests.support.waiting import until

MANUAL = Path(__file__).parents[2] / "docs/operating.md"

pytestmark = [pytest.mark.hosts("gitea"), pytest.mark.slow]


def restore_steps():
    section = MANUAL.read_text().partition("## Restore")[2].partition("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def test_parked_and_unsaved_work_goes_on_to_a_merge_in_another_home(site, served, tmp_path):
    parked, running = site.issue(labels=[READY]), site.issue(labels=[READY])
    served.model.develop[parked] = [[bash(feature(parked)), *asks("Go on?")], develops("true")]
    served.model.develop[running] = [[bash(feature(running)), Hang()], develops("true")]
    served.start()
    served.reaches(parked, "blocked")
    until("it is parked", lambda: not (served.home / f"worktrees/app/{parked}").exists())
    until("the agent has written", (served.home / f"worktrees/app/{running}/tests/test_f{running}.sh").exists)
    backup = served.cli("backup", tmp_path).strip()
    served.power_cut()
    shutil.rmtree(served.home)

    unpack, _ = restore_steps()
    served.env["FORGE_HOME"] = str(served.folder / "restored")
    del served.env["DATABASE_URL"]
    subprocess.run(["sh", "-ec", unpack], env=served.env | {"BACKUP": backup}, check=True)
    served.serve()
    served.cli("ticket", "answer", "app", parked, "Yes")

    until("both are closed", lambda: site.is_closed(parked) and site.is_closed(running), 120)
    assert {f"src/f{parked}.sh", f"src/f{running}.sh"} <= set(site.files())
    assert [pull.state for pull in site.pulls()] == ["merged", "merged"]
    assert "Traceback" not in served.log.read_text()

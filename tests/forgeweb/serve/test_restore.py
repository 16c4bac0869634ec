"""The restore of docs/operating.md, line for line."""

import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.model_api import Hang, bash
from tests.support.scripted_model import asks, develops, feature
from tests.support.sites import READY
from tests.support.waiting import until

MANUAL = Path(__file__).parents[3] / "docs/operating.md"

pytestmark = [pytest.mark.hosts("gitea"), pytest.mark.slow]


def restore_steps():
    section = MANUAL.read_text().partition("## Restore")[2].partition("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def variables_for(url):
    parts = urlsplit(url)
    account = {"PGUSER": parts.username, "PGPASSWORD": parts.password, "PGDATABASE": parts.path[1:]}
    return account | {"PGHOST": parts.hostname, "PGPORT": str(parts.port)}


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_parked_and_unsaved_work_goes_on_to_a_merge_in_another_home(site, served, tmp_path, request, database):
    def new_database():
        return request.getfixturevalue("postgres").new_database() if database == "postgresql" else ""

    served.env["DATABASE_URL"] = new_database()
    parked, running = site.issue(labels=[READY]), site.issue(labels=[READY])
    served.model.develop[parked] = [[bash(feature(parked)), *asks("Go on?")], develops("true")]
    served.model.develop[running] = [[bash(feature(running)), Hang()], develops("true")]
    served.start()
    until("it has asked", lambda: "forge:blocked" in site.labels(parked), 120)
    until("it is parked", lambda: not (served.home / f"worktrees/app/{parked}").exists())
    until("the agent has written", (served.home / f"worktrees/app/{running}/tests/test_f{running}.sh").exists, 60)
    backup = served.cli("backup", tmp_path).strip()
    served.power_cut()
    shutil.rmtree(served.home)

    unpack, load = restore_steps()
    served.env |= {"FORGE_HOME": str(served.folder / "restored"), "DATABASE_URL": (url := new_database())}
    subprocess.run(["sh", "-ec", unpack], env=served.env | {"BACKUP": backup}, check=True)
    if url:
        subprocess.run(["sh", "-ec", load], env=served.env | variables_for(url), check=True)
    served.serve()
    served.cli("ticket", "answer", "app", parked, "Yes")

    until("both are closed", lambda: site.is_closed(parked) and site.is_closed(running), 120)
    assert {f"src/f{parked}.sh", f"src/f{running}.sh"} <= set(site.files())
    assert [pull.state for pull in site.pulls()] == ["merged", "merged"]
    assert "Traceback" not in served.log.read_text()


def test_pg_dump_gets_no_password_in_its_arguments_and_its_failure_is_one_line(site, served, postgres, tmp_path):
    (program := tmp_path / "bin/pg_dump").parent.mkdir()
    program.write_text('#!/bin/sh\necho "$@" > "$0.arguments"\nprintf "version mismatch\\ndetail\\n" >&2; exit 1\n')
    program.chmod(0o755)
    done = served.attempt("backup", DATABASE_URL=postgres.new_database(), PATH=f"{program.parent}:{served.env['PATH']}")

    assert done.returncode and "version mismatch" in done.stderr and len(done.stderr.splitlines()) == 1
    assert postgres.password not in program.with_suffix(".arguments").read_text()
    assert not list((served.home / "backups").iterdir())

import pytest

from agents.git.diffs import changed_files
from tests.support.changes import Link, Repository
from tests.support.git import SAMPLE_FILES
from tickets.changes.concerns import concerns_about
from tickets.models import Project

TEST = SAMPLE_FILES["tests/test_base.sh"]
BASE = {**SAMPLE_FILES, "ci": Link("tools/ci"), "tools/ci": "lint\n", "packages/a/t.sh": "a\n", "setup.sh": "b\n"}
PROJECT = Project(gates="sh check.sh", test_command="./ci", setup="sh setup.sh", package_gates="a=sh t.sh")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"src/base.sh": "echo 2\n", "tests/test_base.sh": TEST.replace("= base", "= 2"), b"caf\xe9": "x"}, ""),
        ({"tests/test_base.sh": None, "tests/test_moved.sh": TEST}, ""),
        ({"tests/test_base.sh": None}, "It deletes the test file tests/test_base.sh."),
        ({"tests/test_base.sh": f"# {TEST}"}, "It empties the test file tests/test_base.sh."),
        ({"tests/test_base.sh": Link("/dev/null")}, "It puts a link in place of the test file tests/test_base.sh."),
        ({"check.sh": "true\n"}, "It changes what `sh check.sh` runs: check.sh."),
        ({"check.sh": None, "other.sh": SAMPLE_FILES["check.sh"]}, "It changes what `sh check.sh` runs: check.sh."),
        ({"tools/ci": "true\n"}, "It changes what `./ci` runs: tools/ci."),
        ({"ci": Link("ci")}, "It changes what `./ci` runs: ci."),
        ({"setup.sh": "\n" * 2_000_001}, "It changes what `sh setup.sh` runs: setup.sh."),
        ({"packages/a/t.sh": "true\n"}, "It changes what `cd ./packages/a && sh t.sh` runs: packages/a/t.sh."),
    ],
)
def test_a_change_to_its_own_checks_is_read_from_git(tmp_path, change, said):
    repo = Repository(tmp_path)
    fork, head = repo.commit(BASE), repo.commit(change)
    assert " ".join(concerns_about(PROJECT, repo.clone, fork, head, changed_files(repo.clone, fork, head))) == said

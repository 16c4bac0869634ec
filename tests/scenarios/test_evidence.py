"""What Forge establishes by itself, whatever the models say."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support.world import APPROVE, FEATURE, decides, does, rejects
from tickets.models import ChangedFile, Event, TranscriptStep
from tickets.owner import actions, overview

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]
EMPTY_TEST = does(f"{FEATURE}; echo true > tests/test_f$n.sh")
NO_TEST = does("echo words > README")
TOKEN = "ghp_" + "Zq7" * 12


def test_a_test_that_passes_without_the_change_is_sent_back(world):
    n = world.start(proof="require", test_command="sh check.sh").issue(develop=[NO_TEST, EMPTY_TEST, does()])
    world.lands(n)

    _, second, third = world.prompts("develop", n)
    assert "adds nothing to a test file" in second and "tests/test_f1.sh pass without the change" in third
    assert overview.as_json()["tickets"][0]["proof"] == "proven"
    assert "Tests: proven" in world.pull(n).body and "Tests: proven" in world.prompts("review", n)[0]


@pytest.mark.parametrize(
    ("script", "command", "proof"),
    [
        (EMPTY_TEST, "sh check.sh", "not proven"),
        (NO_TEST, "sh check.sh", "no tests"),
        (does(), "sh src/f1.sh", "not run"),
    ],
    ids=["not proven", "no tests", "not run"],
)
def test_by_default_the_proof_is_only_shown(world, script, command, proof):
    n = world.start(test_command=command).issue(develop=[script])
    world.lands(n)
    assert world.ticket(n).proof == proof and world.roles(n) == ["develop", "review"]


def test_a_label_exempts_a_change_and_the_agents_word_does_not(world):
    world.start(proof="require", test_command="sh check.sh", dev_attempts=1, gate_fixes=0)
    claimed = world.issue(develop=[does("echo words > README", commit="docs: only words")])
    world.settles(claimed, "blocked")
    world.lands(world.issue(develop=[NO_TEST], labels=["Docs"]))


def test_what_a_person_pushed_is_proved_again(world):
    n = world.start(merge="ask", test_command="sh check.sh").issue()
    world.settles(n, "awaiting_approval")
    world.site.push(f"feat/{n}", {"tests/test_f1.sh": "true\n"})
    world.until(lambda: "Tests: not proven" in world.pull(n).body)


@pytest.mark.sandboxed
def test_proof_and_coverage_work_on_a_pytest_project(world):
    test = "from calc import {0}\n\ndef test_it():\n    assert {0}(2, 2) == 4\n"
    world.site.push("main", {"calc.py": "def add(a, b):\n    return a + b\n", "test_add.py": test.format("add")})
    pytest_ = f"{sys.executable} -m pytest -q -p no:django -p no:hypothesispytest -p no:xdist"
    paths = f"{world.folder}:rw,{sys.prefix},{sys.base_prefix}"
    world.start(test_command=pytest_, gates=f"{pytest_} --cov=. --cov-report=xml", min_coverage=90, sandbox_paths=paths)
    write_test = f"printf '{test.format('times')}' > test_times.py"
    untested = "printf 'def times(a, b):\\n    if a < 0:\\n        return 0\\n    return a * b\\n' >> calc.py"
    n = world.issue(develop=[does(f"{untested}; {write_test}"), does("sed -i '/if a < 0/,+1d' calc.py")])
    world.lands(n)

    assert "calc.py: 5" in world.prompts("develop", n)[1]
    assert (world.ticket(n).proof, world.ticket(n).coverage) == ("proven", 100)
    assert "coverage.xml" not in world.site.files() and "100% of the new lines" in world.prompts("review", n)[0]


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
@pytest.mark.sandboxed
def test_the_proof_works_on_a_node_project(world):
    test = 'require("node:test")("it", () => require("node:assert").equal(require("./calc").{}(2, 2), 4));'
    world.site.push("main", {"calc.js": "exports.add = (a, b) => a + b;\n", "add.test.js": test.format("add")})
    paths = f"{world.folder}:rw,{Path(shutil.which('node')).resolve().parent}"
    world.start(proof="require", test_command="node --test", gates="node --test", sandbox_paths=paths)
    code = "echo 'exports.times = (a, b) => a * b;' >> calc.js"
    runs = [does(f"{code}; echo '{test.format('add')}' > times.test.js"), does("sed -i s/add/times/ times.test.js")]
    n = world.issue(develop=runs)
    world.lands(n)
    assert world.ticket(n).proof == "proven" and world.roles(n).count("develop") == 2


def test_an_lcov_report_counts_only_when_the_gates_wrote_it(world):
    lcov = "printf 'SF:src/f1.sh\\nDA:1,0\\nend_of_record\\n' > lcov.info"
    world.start(gates=f"[ -e src/f2.sh ] || {lcov}")
    world.lands(world.issue())
    world.lands(world.issue(develop=[does(f"{FEATURE}; {lcov.replace('f1', 'f2')}")]))
    assert [world.ticket(n).coverage for n in (1, 2)] == [0, None]


def test_a_deleted_test_needs_the_owner_even_with_auto_merge(world):
    n = world.start().issue(develop=[does(f"{FEATURE}; rm tests/test_base.sh")])
    assert "tests/test_base.sh" in world.settles(n, "awaiting_approval").reason
    assert "deletes the test file" in world.pull(n).body and "deletes the test file" in world.prompts("review", n)[0]
    world.owner(actions.approve, n)
    world.lands(n)


@pytest.mark.postgresql
def test_a_credential_is_a_red_gate_and_its_value_is_kept_nowhere(world, caplog):
    leak = does(f"{FEATURE}; echo 'key = {TOKEN}' | tee src/config.py", commit=f"feat: use {TOKEN}")
    runs = [leak, does("rm src/config.py"), does("echo x > src/x")]
    n = world.start().issue(develop=runs, review=[rejects(f"Mind {TOKEN}"), APPROVE])
    world.lands(n)

    assert "GitHub Token in src/config.py, line 1" in world.prompts("develop", n)[1]
    rows = [list(model.objects.values()) for model in (TranscriptStep, Event, ChangedFile, type(world.ticket(n)))]
    posted = world.site.bot_comments(1, on_pull=True)
    assert TOKEN not in str([rows, posted, caplog.text, world.site.git("log", "--all", "-p")])


def test_a_value_of_the_projects_env_is_not_pushed_either(world):
    world.start(env="SHOP_TOKEN=plain-words-with-no-shape")
    world.lands(world.issue(develop=[does(f"{FEATURE}; echo $SHOP_TOKEN > src/leak"), does("rm src/leak")]))
    assert "src/leak" not in world.site.files() and "src/leak, line 1" in world.prompts("develop", 1)[1]


@pytest.mark.postgresql
def test_a_second_review_does_not_forget_that_the_proof_is_missing(world):
    world.start(merge="ask", proof="require", test_command="sh check.sh", review_rounds=0, triage_delay_seconds=1)
    n = world.issue(triage=[decides("review It looks fine.")])
    world.settles(n, "awaiting_approval")
    world.site.push(f"feat/{n}", {"tests/test_f1.sh": "true\n"})
    world.until(lambda: world.ticket(n).events.filter(new_status="blocked").count() == 2)
    assert world.roles(n).count("review") == 1

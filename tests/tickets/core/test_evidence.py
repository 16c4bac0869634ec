from dataclasses import replace

import pytest

from agents.git.diffs import FileChange
from tickets.core.evidence import USUAL_TEST_PATHS, Limits, Paths, concerns

LIMITS = Limits(Paths(USUAL_TEST_PATHS), Paths(["billing/", "*.sql"]), most_lines=100)


def about(path, patch="+x", **facts):
    file = FileChange(path, path, False, 1, 0, f"@@ -1 +1 @@\n{patch}", False)
    return " ".join(concerns([replace(file, **facts)], LIMITS))


@pytest.mark.parametrize(
    ("path", "facts"),
    [
        ("pkg/store_test.go", {"deleted": True}),
        ("tests/test_a.py", {"patch": "+@pytest.mark.skip(reason='later')"}),
        ("src/a.spec.ts", {"patch": "-it('adds', f)\n+it.skip('adds', f)"}),
        ("a.test.js", {"patch": "+test('adds', { skip: true }, f)"}),
        ("pkg/store_test.go", {"patch": '+\tt.Skip("slow")'}),
        ("a.test.js", {"patch": "+it.skipIf(slow)('adds', f)"}),
        ("spec/a_spec.rb", {"patch": "+    skip 'later'"}),
        ("src/lib.rs", {"patch": "+    #[ignore]"}),
        (".github/workflows/ci.yml", {}),
        ("docs/CLAUDE.md", {}),
        ("billing/tax.py", {}),
        ("db/schema.sql", {}),
        ("src/big.py", {"added": 101}),
        ("src/big.min.js", {"added": 101, "generated": True}),
        ("evil.lock", {"added": 101, "generated": True}),
        ("a\nb/schema.sql", {}),
    ],
)
def test_these_changes_need_the_owner_and_the_reason_names_the_file(path, facts):
    assert path in about(path, **facts)


@pytest.mark.parametrize("path", ["attic/a.py", "tests/test_a.py.off", "tests/a.py"])
def test_renaming_a_test_out_of_sight_is_deleting_it(path):
    assert "tests/test_a.py" in about(path, old_path="tests/test_a.py")


def test_moving_a_file_out_of_a_protected_path_counts():
    assert "billing/tax.py" in about("tax.py", old_path="billing/tax.py")


@pytest.mark.parametrize(
    ("path", "facts"),
    [
        ("src/old.py", {"deleted": True}),
        ("tests/test_b.py", {"old_path": "tests/test_a.py"}),
        ("tests/test_a.py", {"patch": "-@pytest.mark.skip\n+    @pytest.mark.skip"}),
        ("tests/test_a.py", {"patch": "+    skip = 3\n+    exit(0)\n+  pending += 1\n+  { todo: 'buy milk' }"}),
        ("uv.lock", {"added": 5000, "generated": True}),
        ("api/client.py", {"added": 5000, "generated": True, "marked_generated": True}),
    ],
)
def test_these_do_not(path, facts):
    assert about(path, **facts) == ""

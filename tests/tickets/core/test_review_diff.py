from dataclasses import replace

import pytest

from agents.git.diffs import FileChange
from tickets.core.review_diff import LOCK_FILE_START, LONGEST_DIFF, for_reviewer


def file(path, size, generated=True):
    return FileChange(path, path, False, 1, 0, size and path.ljust(size, "+"), generated)


CODE = file("z.py", 100, generated=False)


def test_generated_files_are_shown_whole_after_the_rest_when_they_fit():
    files = [file("uv.lock", 100_000), file("a.min.js", 100_000), CODE]
    diff = for_reviewer(files)
    assert diff.text == "\n".join(file.patch for file in reversed(files))
    assert diff.is_reviewable and not diff.left_out and not diff.doubts


@pytest.mark.parametrize(
    "large",
    [
        *(file(name, LONGEST_DIFF) for name in ("a.min.js", "evil.lock", "uv.lock/a.lock")),
        *(file(name, None) for name in ("a.min.js", "uv.lock")),
        replace(file("uv.lock", LONGEST_DIFF), old_path="a.min.js"),
    ],
)
def test_one_that_does_not_fit_is_a_doubt(large):
    diff = for_reviewer([large, CODE])
    assert diff.is_reviewable and diff.text == CODE.patch and diff.left_out == [large] and large.path in diff.doubts[0]


def test_a_real_lock_file_is_shown_by_its_start_and_is_no_doubt():
    locks = [file("uv.lock", LONGEST_DIFF - 1000), file("web/package-lock.json", LONGEST_DIFF)]
    diff = for_reviewer([*locks, CODE])
    assert all(lock.patch[:LOCK_FILE_START] in diff.text for lock in locks) and diff.left_out == locks
    assert diff.is_reviewable and not diff.doubts


@pytest.mark.parametrize("size", [None, LONGEST_DIFF - 100])
def test_hand_written_files_must_all_fit(size):
    diff = for_reviewer([CODE, file("big.py", size, generated=False)])
    assert not diff.is_reviewable and "big.py" in diff.doubts[0]


@pytest.mark.parametrize("size", range(LONGEST_DIFF - 102, LONGEST_DIFF - 98))
@pytest.mark.parametrize("name", ["uv.lock", "a.min.js"])
def test_the_text_never_passes_its_limit(name, size):
    diff = for_reviewer([CODE, file(name, size)])
    assert len(diff.text) <= LONGEST_DIFF and bool(diff.left_out) == (size + 101 > LONGEST_DIFF)

"""How many of a change's new lines its tests ran, from a report that the gates wrote."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from agents.git.diffs import changed_files
from agents.worktrees.worktree import Worktree

USUAL_REPORTS = (
    *("coverage.xml", "cobertura.xml", "lcov.info", "coverage.lcov"),
    *("coverage/coverage.xml", "coverage/cobertura-coverage.xml", "coverage/lcov.info"),
)
LONGEST_SECONDS = 120


@dataclass(frozen=True)
class Coverage:
    percent: float
    missed: dict[str, list[int]]


def report_stamps(worktree: Worktree, names: list[str]) -> dict[Path, int]:
    """When each report last changed. Only a report that the gates wrote counts, and not one that an agent left."""
    root = worktree.path.resolve()
    paths = [(root / name).resolve() for name in names or USUAL_REPORTS]
    return {path: path.stat().st_ctime_ns for path in paths if path.is_relative_to(root) and path.is_file()}


def measure(worktree: Worktree, reports: list[Path], fork: str, tree: str) -> Coverage | None:
    """The coverage of the new lines. None if the reports cannot be read, or know none of the new lines."""
    git = worktree.clone.git.with_settings(GIT_WORK_TREE=str(worktree.path))
    same_format = [report for report in reports if (report.suffix == ".xml") == (reports[0].suffix == ".xml")]
    with tempfile.TemporaryDirectory() as folder:
        diff, result = Path(folder, "change.diff"), Path(folder, "result.json")
        diff.write_text("".join(f"{file.patch}\n" for file in changed_files(worktree.clone, fork, tree) if file.added))
        options = ["--diff-file", str(diff), "--format", f"json:{result}", "--quiet"]
        command = [sys.executable, "-I", "-m", "diff_cover.diff_cover_tool", *map(str, same_format), *options]
        subprocess.run(command, cwd=worktree.path, env=git.environment(), capture_output=True, timeout=LONGEST_SECONDS)
        figures = json.loads(result.read_text() or "{}") if result.exists() else {}
    if not (total := figures.get("total_num_lines")):
        return None
    missed = {path: lines for path, file in figures["src_stats"].items() if (lines := file["violation_lines"])}
    return Coverage(100 * (total - figures["total_num_violations"]) / total, missed)

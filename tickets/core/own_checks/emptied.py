"""Whether a test file has lost most of what it checked."""

import re
from collections import Counter

from tickets.core.evidence import ChangedFile
from tickets.core.own_checks.tree import Tree

LIKE_C = re.compile(r"\.([cm]?[jt]sx?|go|rs|java|kts?|scala|swift|cs|[ch](pp)?|cc|php|dart|groovy)\Z")
C_COMMENT = re.compile(r"(?ms)^[ \t]*/\*.*?(?:\*/|\Z)")
# The first group is a string in Python that is a value, which is kept.
OTHER_COMMENT = re.compile(
    r"""(?msx) ^[ \t]*(?:\"{3}.*?\"{3}|'{3}.*?'{3}) | (\"{3}.*?\"{3}|'{3}.*?'{3})
    | ^=begin.*?(?:^=end|\Z) | ^:[ ]*<<-?[ ]*['"]?(\w+)\b.*?(?:^\2$|\Z) | ^if[ ]false\b.*?(?:^fi\b|\Z)"""
)
EARLY_END = re.compile(r"(?m)^(?:(?:(?:sys\.|os\._|process\.)?exit|return)(?: 0|\(0?\))?;? *(?:#.*)?$|__END__$)")
DOES_NOTHING = re.compile(
    r"(true|:|pass|\.\.\.|(return|(sys\.|os\._|process\.)?exit)( 0|\(0?\))?|assert[ (](True|true|1)\)?"
    r"|set [-+]\w+( \w+)?|expect\(true\)\.\w+\(true\)|echo\b[^|>&;]*|(print|console\.log)\([^()]*\));?( +(#|//).*)?"
)
SCAFFOLDING = re.compile(
    r"[\s(){}\[\];,]*|end|(import|from|package|use|using|require)\b.*|@.*|(async )?(def|class) .*:"
    r"|(func|fn|it|test|describe)\b.*(\{|\bdo)"
)
# A runner finds its tests by these beginnings, so a test that is renamed or marked `it.skip` no longer runs.
TEST_CASE = re.compile(
    r"(async )?def test|func Test|(public )?function test|(it|test)(\.each\b|\(| ['\"])|#\[test]|@Test\b"
)


def loss_in(file: ChangedFile, before: Tree, after: Tree) -> str:
    """What the change does to it, as a verb. Empty if it keeps enough."""
    if file.deleted or file.old_path not in before.paths or file.patch is None:
        return ""
    old, new = before.content(file.old_path), after.content(file.path)
    if old == new or "\0" in old:
        return ""
    if file.link or "\0" in new:
        return f"puts a {'link' if file.link else 'binary'} in place of"
    old_lines, new_lines = _code(file.old_path, old), _code(file.path, new)
    kept = min(_share_kept(old_lines, new_lines), _share_kept(_checks(old_lines), _checks(new_lines)))
    if kept < 0.5:
        return "takes most of the lines out of" if kept else "empties"
    return "switches off most of the tests in" if _count_tests(new_lines) < _count_tests(old_lines) / 2 else ""


def _code(path: str, text: str) -> list[str]:
    """The lines that can run."""
    if LIKE_C.search(path):
        text, comment = C_COMMENT.sub("", text), "//"
    else:
        text, comment = OTHER_COMMENT.sub(r"\1", text), "--" if path.endswith((".lua", ".sql", ".hs")) else "#"
    lines = (line.strip() for line in EARLY_END.split(text, maxsplit=1)[0].split("\n"))
    return [line for line in lines if line and not line.startswith(comment)]


def _count_tests(lines: list[str]) -> int:
    return sum(1 for line in lines if TEST_CASE.match(line))


def _checks(lines: list[str]) -> list[str]:
    return [line for line in lines if not (DOES_NOTHING.fullmatch(line) or SCAFFOLDING.fullmatch(line))]


def _share_kept(old: list[str], new: list[str]) -> float:
    """A rewritten line is kept, but one line that is repeated makes up for only one."""
    were, are = Counter(old), Counter(new)
    return ((were & are).total() + len(are - were)) / len(old) if old else 1

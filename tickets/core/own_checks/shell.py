"""Splits a shell's text into simple commands. It aims at what check scripts usually hold, and runs nothing."""

import re
from collections.abc import Collection, Iterator

ROOT = "/@"  # stands for the repository's root in a path that a script computes
UNKNOWN = "$?"
DEEPEST_NESTING = 4
TOKEN = re.compile(r"""#.*|\d?[<>]+&?|[;&|()\n]|(?:[^\s;&|()<>'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\[\s\S])*+")++""")
QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\[\s\S])*+)"|\\(.)""")
HERE_DOCUMENT = re.compile(r"""(?ms)<<-? *['"]?(\w+)['"]?([^\n]*)\n.*?^\t*\1$""")
OWN_PATH = re.compile(r"\$0|\$\{0\}|\$\{BASH_SOURCE(?:\[0\])?(?::-\$0)?\}|\$BASH_SOURCE")
SUBSTITUTION = re.compile(r"\$\(([^()]*)\)|`([^`\n]*)`")
COMPARISON = re.compile(r"(?:^|[\s;&|!])(?:\[\[?|test) [^;&|\]]*\Z")
FUNCTION = re.compile(r"(?m)^[ \t]*(?:function +)?([\w-]+) *\(\)")
ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?[-=]([^{}]*))?\}")
KEYWORDS = {"if", "then", "elif", "else", "while", "until", "do", "!", "{", "export", "local", "readonly"}


def simple_commands(text: str, script: str = "") -> Iterator[list[str]]:
    """The words of each, without quotes. A subshell is marked by ["("] and [")"]."""
    text = HERE_DOCUMENT.sub(r"\2", text.replace("\r\n", "\n").replace("\\\n", " "))
    text = OWN_PATH.sub(lambda _: f"{ROOT}/{script}", text.replace("${0%/*}", "$(dirname $0)"))
    inner: list[str] = []
    for _ in range(DEEPEST_NESTING):
        text = SUBSTITUTION.sub(lambda found: _output_of(found, inner), text)
    yield from _split(text, inner)


def _output_of(found: re.Match[str], inner: list[str]) -> str:
    """The usual ways to find a folder are worked out. Any other command is put aside in `inner`."""
    command = found[1] or found[2] or ""
    match [word for words in _split(command, inner) for word in words if not word.startswith("-")]:
        case ["dirname", path]:
            return f"{path}/.."
        case ["cd", path, "pwd"] | ["realpath" | "readlink", path]:
            return path
        case ["git", "rev-parse"]:
            return ROOT
        case ["pwd"]:
            return "."
    if COMPARISON.search(found.string[max(found.start() - 200, 0) : found.start()].rpartition("\n")[2]):
        return UNKNOWN  # a program whose output is compared is what is checked, and not a check
    inner.append(command)
    return f"{UNKNOWN}{len(inner) - 1}?"


def _split(text: str, inner: list[str]) -> Iterator[list[str]]:
    words: list[str] = []
    redirection = ""
    for token in [*TOKEN.findall(text), "\n"]:
        if token in ";&|()\n":
            yield from filter(None, [words, [token] if token in "()" else []])
            words, redirection = [], ""
        elif token.lstrip("0123456789")[:1] in ("<", ">"):
            redirection = token
        elif not token.startswith("#"):
            for index in map(int, re.findall(r"\$\?(\d{1,6})\?", token)):
                yield from (["("], *_split("".join(inner[index : index + 1]), inner[:index]), [")"])
            is_a_script = redirection == "<" and words[:1] in (["sh"], ["bash"])
            if is_a_script or (not redirection and (words or token not in KEYWORDS)):
                words.append(QUOTED.sub(lambda quoted: quoted[1] or quoted[2] or quoted[3] or "", token))
            redirection = ""


def split_options(words: list[str], valued: Collection[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The options with their values, and the other words, up to a `--`."""
    options, others, rest = [], [], list(words)
    while rest and rest[0] != "--":
        more, rest = leading_options(rest, valued)
        options += more
        if rest and rest[0] != "--":
            others.append(rest.pop(0))
    return options, others


def leading_options(words: list[str], valued: Collection[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The options before the first other word or `--`, and the words from there on."""
    options, rest = [], list(words)
    while rest and rest[0].startswith("-") and rest[0] != "--":
        name, equals, value = (word := rest.pop(0)).partition("=")
        if name in valued and not equals and rest:
            value = rest.pop(0)
        elif name not in valued and word[:2] in valued:
            name, value = word[:2], word[2:]
        options.append((name, value))
    return options, rest


def values_of(options: list[tuple[str, str]], *names: str) -> list[str]:
    return [value for name, value in options if name in names]


def calls_in(code: str) -> list[str]:
    """The commands that Python, JavaScript or Ruby starts, where they are written out."""
    starts = r"(?:run|call|check_call|check_output|Popen|system|exec|execSync|execFileSync|spawn|spawnSync|sh)"
    code = code.replace("sys.executable", "'python'").replace("process.execPath", "'node'")
    calls = re.findall(rf"""\b{starts}(?:\(\s*(?=["'`\[])([^()]{{1,1000}})| +(["'].*))""", code)
    return [" ".join(text for _, text in re.findall(r"""(["'`])(.*?)\1""", "".join(call))) for call in calls]

"""What a call of just, rake, nox or tox takes from its file."""

import re

from tickets.core.own_checks.blocks import CodeBlock, by_file, needed, python_names, sections, top_level, words_in
from tickets.core.own_checks.configuration import without_dependencies
from tickets.core.own_checks.shell import calls_in, split_options, values_of
from tickets.core.own_checks.tree import Tree, Usage, folder_of, join, upwards

JUST_RECIPE = re.compile(r"(?m)^@?([\w-]+)([^:\n]*):(?!=)(.*)")
JUST_VARIABLE = re.compile(r"(?:(export|alias) +)?([\w-]+) *:=(.*)")
RAKE_TASK = re.compile(r"""\b(?:task|multitask|namespace)[ (]+[:"']?(\w+)|Task\.new\( *[:"']?(\w+)""")
RAKE_DEFAULT_NAMES = {"TestTask": "test", "RSpec::Core::RakeTask": "spec", "RuboCop::RakeTask": "rubocop"}


def read_just(tree: Tree, folder: str, arguments: list[str]) -> Usage:
    options, goals = split_options(arguments, ("-f", "--justfile", "-d", "--working-directory"))
    names = values_of(options, "-f", "--justfile") or ["justfile", "Justfile", ".justfile"]
    if not (entry := tree.first(upwards(folder), names)):
        return Usage()
    imports = re.findall(r"""(?m)^import\?? +["'](.+)["']""", tree.read(entry))
    paths = [entry, *(join(folder_of(entry), name) for name in imports)]
    blocks, recipes, values = [], [], {}
    for path in paths:
        for text in top_level(tree.read(path), decorator="["):
            if found := JUST_VARIABLE.match(text):
                values[found[2]] = found[3].strip(" \"'")
                prefix = "" if found[1] == "alias" else "$"
                uses = [prefix + word for word in re.findall(r"[\w-]+", text.partition(":=")[2])]
                blocks.append(CodeBlock(path, text, [prefix + found[2]], uses, always=found[1] == "export"))
            elif found := JUST_RECIPE.search(text):
                recipes.append(found[1])
                inserted = " ".join([found[2], found[3], *re.findall(r"\{\{([^{}]*)\}\}", text)])
                uses = re.findall(r"[\w-]+", found[3]) + [f"${word}" for word in re.findall(r"[\w-]+", inserted)]
                blocks.append(CodeBlock(path, text, [found[1]], uses))
            else:
                blocks.append(CodeBlock(path, text, [], [], always=text.startswith("set ")))
    blocks = needed(blocks, goals or recipes[:1])
    lines = [line.strip().lstrip("@-") for block in blocks for line in block.text.split("\n") if line[0].isspace()]
    commands = [re.sub(r"\{\{ *([\w-]+) *\}\}", lambda found: values.get(found[1], ""), line) for line in lines]
    return Usage(by_file(blocks, paths), [(folder_of(entry), command) for command in commands])


def read_rake(tree: Tree, folder: str, arguments: list[str]) -> Usage:
    options, words = split_options(arguments, ("-f", "--rakefile"))
    names = values_of(options, "-f", "--rakefile") or ["rakefile", "Rakefile", "rakefile.rb", "Rakefile.rb"]
    if not (entry := tree.first(upwards(folder), names)):
        return Usage()
    folder, blocks = folder_of(entry), []
    paths = [entry, *tree.matching(join(folder, "rakelib/*.rake")), *tree.matching(join(folder, "lib/tasks/**.rake"))]
    for path in paths:
        for text in top_level(tree.read(path)):
            tasks = ["".join(found) for found in RAKE_TASK.findall(text)]
            tasks = tasks or [name for maker, name in RAKE_DEFAULT_NAMES.items() if f"{maker}.new" in text]
            helpers = [f"${name}" for name in python_names(text) if not tasks and re.match(r"def |\w+ *=", text)]
            naming_tasks = " ".join(line for line in text.split("\n") if re.search(r"\btask\b|Task\[", line))
            uses = [*words_in(naming_tasks), *(f"${word}" for word in words_in(text))]
            is_code = not (tasks or helpers or text.startswith(("require", "desc")))
            blocks.append(CodeBlock(path, text, tasks + helpers, uses, always=is_code))
    goals = [part for word in words if "=" not in word for part in word.split(":")]
    blocks = needed(blocks, goals or ["default"])
    return Usage(by_file(blocks, paths), [(folder, call) for block in blocks for call in calls_in(block.text)])


def read_nox(tree: Tree, folder: str, arguments: list[str]) -> Usage:
    options, more = split_options(arguments, ("-f", "--noxfile", "-s", "-e", "--session", "--sessions", "-t", "-k"))
    if not (path := tree.first([folder], values_of(options, "-f", "--noxfile") or ["noxfile.py"])):
        return Usage()
    blocks, sessions = [], []
    for text in top_level(re.sub(r"(?m)^ +session\.install\([^()]*\)", "", tree.read(path))):
        names = python_names(text)
        if is_a_session := bool(re.match(r"@(nox\.)?session", text)):
            names = re.findall(r"""\bname=["']([\w-]+)""", text.partition("def ")[0]) or names
            sessions += names
        naming_sessions = " ".join(re.findall(r"(?:notify\(|requires=|options\.sessions)[^)\]]*", text))
        uses = [*re.findall(r"[\w-]+", naming_sessions), *(f"${word}" for word in words_in(text))]
        is_code = text.startswith("nox.") or not (names or text.startswith(("import ", "from ", '"""')))
        blocks.append(CodeBlock(path, text, names if is_a_session else [f"${name}" for name in names], uses, is_code))
    chosen = values_of(options, "-s", "-e", "--session", "--sessions")
    goals = [name for word in chosen + more for name in (word, re.split(r"-\d|\(", word)[0])] if chosen else sessions
    if "options.sessions" in tree.read(path):  # they are then the default, and are not run beside chosen ones
        blocks = [block for block in blocks if not (chosen and block.text.startswith("nox.options.sessions"))]
        goals = goals if chosen else []
    blocks = needed(blocks, goals)
    return Usage(by_file(blocks, [path]), [(folder, call) for block in blocks for call in calls_in(block.text)])


def read_tox(tree: Tree, folder: str, arguments: list[str]) -> Usage:
    options, _ = split_options(arguments, ("-e", "-c", "--conf"))
    if not (path := tree.first(upwards(folder), values_of(options, "-c", "--conf") or ["tox.ini", "tox.toml"])):
        return Usage()
    if path.endswith(".toml"):
        return Usage({path: [tree.read(path)]})
    found = sections(tree.read(path))
    listed = values_of(options, "-e") or [found.get("tox", {}).get(key, "") for key in ("envlist", "env_list")]
    wanted = words_in(" ".join(listed))
    chosen = [name for name in found if name.startswith("testenv:") and wanted & words_in(name)]
    chosen += [name for name in ("tox", "testenv") if name in found]
    chosen += re.findall(r"\{\[([^\[\]]+)\]", " ".join(value for name in chosen for value in found[name].values()))
    used = {name: without_dependencies(found.get(name, {})) for name in chosen}
    commands = [value for keys in used.values() for key, value in keys.items() if key.startswith("commands")]
    substitutions = {"{toxinidir}": ".", "{tox_root}": ".", "{envpython}": "python", "{env_python}": "python"}
    commands = [re.sub(r"\{\w+\}", lambda name: substitutions.get(name[0], ""), command) for command in commands]
    return Usage({path: [repr(used)]}, [(folder_of(path), command) for command in commands])

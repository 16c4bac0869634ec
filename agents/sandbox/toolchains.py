"""Where compilers and interpreters live in the owner's HOME, so that a sandbox can show them and nothing else."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

# Version managers look under HOME unless told otherwise, and a sandbox has a HOME of its own.
ROOTS = {
    "ASDF_DATA_DIR": ".asdf",
    "GOENV_ROOT": ".goenv",
    "MISE_DATA_DIR": ".local/share/mise",
    "NODENV_ROOT": ".nodenv",
    "NVM_DIR": ".nvm",
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "RUSTUP_HOME": ".rustup",
    "SDKMAN_DIR": ".sdkman",
    "VOLTA_HOME": ".volta",
}
LOCATIONS = ("ANDROID_HOME", "ASDF_DIR", "CONDA_PREFIX", "DOTNET_ROOT", "GOROOT", "JAVA_HOME")
SELECTORS = (*LOCATIONS, "GOTOOLCHAIN", "PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN")
# Where a tool keeps its login beside its programs (cargo, uv, bun, deno), only the programs are listed.
FOLDERS = (
    ".bun/bin",
    ".cargo/bin",
    ".conda/envs",
    ".deno/bin",
    ".ghcup",
    ".local/bin",
    ".local/lib",
    ".local/pipx/venvs",
    ".local/share/fnm",
    ".local/share/pipx/venvs",
    ".local/share/pypoetry/venv",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    "anaconda3",
    "go/bin",
    "mambaforge",
    "micromamba",
    "miniconda3",
    "miniforge3",
)
CREDENTIAL_FILES = (
    ".condarc",
    ".netrc",
    ".npmrc",
    "condarc",
    "credentials",
    "credentials.toml",
    "etc/npmrc",
    "pip.conf",
    "versions/node/*/etc/npmrc",
)


def roots() -> dict[str, str]:
    found = {name: os.environ.get(name) or str(Path.home() / folder) for name, folder in ROOTS.items()}
    if any(Path.home().glob(".local/lib/python*")):  # what `pip install --user` put on PATH imports from there
        found["PYTHONUSERBASE"] = str(Path.home() / ".local")
    return {name: folder for name, folder in found.items() if os.access(folder, os.X_OK)}


def folders(home: Path) -> Iterator[Path]:
    yield from (home / folder for folder in (*ROOTS.values(), *FOLDERS))
    yield from (Path(os.environ[name]) for name in (*ROOTS, *LOCATIONS) if os.environ.get(name))
    for entry in os.get_exec_path():
        yield from _installation(Path(entry))


def pyenv_pythons() -> list[Path]:
    """The `bin` folder of each Python 3 that pyenv has installed, newest first."""
    root = roots().get("PYENV_ROOT")
    found = Path(root).glob("versions/3.*/bin") if root else ()
    return sorted(found, key=lambda folder: list(map(int, re.findall(r"\d+", folder.parent.name))), reverse=True)


def credentials_in(folder: Path) -> list[Path]:
    return [path for pattern in CREDENTIAL_FILES for path in folder.glob(pattern) if path.is_file()]


def needed_by(program: Path) -> Iterator[Path]:
    """A program with its npm packages or virtualenv, and the same for the interpreter that its first line names."""
    for path in (program, *_interpreter(program)):
        real = path.resolve()
        yield path
        yield real.parent / "node_modules"
        yield from (folder for folder in real.parents if folder.name == "node_modules")
        for folder in (path.parent, real.parent):
            if folder.name == "bin":
                yield from _installation(folder)


def _installation(programs: Path) -> Iterator[Path]:
    """A folder of programs, with the libraries that they load."""
    yield programs
    if programs.name == "bin":
        yield from (programs.parent / name for name in ("lib", "lib64", "libexec", "pyvenv.cfg"))
        if os.access(programs.parent / "pyvenv.cfg", os.R_OK):
            base = (programs / "python").resolve().parent
            yield from (base, base.parent / "lib")


def _interpreter(script: Path) -> list[Path]:
    return [Path(found) for word in first_line(script) if (found := shutil.which(word))]


def first_line(script: Path) -> list[str]:
    """The words after a script's `#!`."""
    try:
        with script.open("rb") as file:
            first = os.fsdecode(file.readline(256))
    except OSError:
        return []
    return first[2:].split() if first.startswith("#!") else []

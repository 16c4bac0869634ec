"""Proposes a command that serves a repository's app on $FORGE_PORT."""

import shlex

from agents.gates.recipes.repository import Repository, table

APP_IN_FOLDER = r"(?!(docs?|examples?|samples?|tests?|vendor|node_modules)/)\w[\w.-]*/(manage\.py|package\.json)"
DJANGO = "python manage.py migrate --noinput && python manage.py runserver --noreload 127.0.0.1:$FORGE_PORT"
NEXT = "next dev --hostname 127.0.0.1 --port $FORGE_PORT"
VITE = "vite --host 127.0.0.1 --port $FORGE_PORT --strictPort"
STATIC = "python3 -m http.server --bind 127.0.0.1 --directory {} $FORGE_PORT"
STATIC_FOLDERS = (".", "public", "site", "www", "docs")


def preview_command(repository: Repository) -> str:
    """Empty if it has no app that Forge knows."""
    if command := _of_framework(repository):
        return command
    for folder in dict.fromkeys(path.partition("/")[0] for path in repository.matching(APP_IN_FOLDER)):
        if command := _of_framework(repository.within(folder)):
            programs = ".venv/bin" if command == DJANGO else "node_modules/.bin"
            return f'cd {shlex.quote(folder)} && PATH="$PWD/{programs}:$PATH" && {command}'
    for folder in STATIC_FOLDERS:
        page = repository.text(f"{folder}/index.html".removeprefix("./"))
        if page and not any(mark in page for mark in ("{%", "<%", "%PUBLIC_URL%")) and not page.startswith("---"):
            return STATIC.format(folder)
    return ""


def _of_framework(repository: Repository) -> str:
    manifest = repository.json("package.json")
    packages = {*table(manifest, "dependencies"), *table(manifest, "devDependencies")}
    if "DJANGO_SETTINGS_MODULE" in repository.text("manage.py"):
        return DJANGO
    if "next" in packages and repository.matching(r"(src/)?(app|pages)/.*"):
        return NEXT
    is_an_app = repository.has("index.html") or "@sveltejs/kit" in packages  # a library has Vite for its tests
    return VITE if "vite" in packages and is_an_app else ""

import pytest

from agents.gates.recipes.preview import preview_command
from agents.gates.recipes.repository import Repository

VITE = '{"devDependencies": {"vite": "7"}}'


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"manage.py": "DJANGO_SETTINGS_MODULE", "package.json": VITE}, "manage.py runserver"),
        ({"package.json": VITE, "index.html": "<p>"}, "vite --host"),
        ({"package.json": '{"dependencies": {"next": "15"}}', "src/app/page.tsx": ""}, "next dev"),
        ({"web/package.json": VITE, "web/index.html": "<p>"}, 'cd web && PATH="$PWD/node_modules/.bin:$PATH" && vite'),
        ({"site/index.html": "<p>"}, "--directory site"),
    ],
)
def test_an_app_gets_a_command(files, words):
    command = preview_command(Repository(files, files.get))
    assert words in command and "$FORGE_PORT" in command


@pytest.mark.parametrize(
    "files",
    [{"package.json": VITE}, {"index.html": "---\nlayout: home"}, {"examples/manage.py": "DJANGO_SETTINGS_MODULE"}],
)
def test_a_library_or_a_template_gets_none(files):
    assert preview_command(Repository(files, files.get)) == ""

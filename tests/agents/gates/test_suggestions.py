import pytest

from agents.gates.suggestions import propose_gates

SCRIPTS = '{"scripts": {"build": "tsc", "test": "vitest", "start": "node ."}}'


@pytest.mark.parametrize(
    ("files", "gates"),
    [
        ({}, []),
        ({"Makefile": "build := x\ntest lint: deps\n\ttrue\n", "go.mod": ""}, ["make lint", "make test"]),
        ({"Makefile": "check:\n"}, ["make check"]),
        ({"Makefile": "lint:\n", "Cargo.toml": ""}, ["make lint", "cargo test"]),
        ({"package.json": SCRIPTS}, ["npm run test", "npm run build"]),
        ({"package.json": SCRIPTS, "pnpm-lock.yaml": ""}, ["pnpm run test", "pnpm run build"]),
        ({"package.json": '{"packageManager": "yarn@4", "scripts": {"lint": "x"}}'}, ["yarn run lint"]),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified && exit 1"}}'}, []),
        ({"package.json": "[not json"}, []),
        ({"package.json": '{"scripts": 3}'}, []),
        ({"pyproject.toml": "[tool.ruff]", "pytest.ini": ""}, ["ruff check .", "python3 -m pytest"]),
        ({"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, ["uv run python -m pytest"]),
        ({"manage.py": ""}, ["python3 manage.py test"]),
        ({"go.mod": ""}, ["go vet ./...", "go test ./..."]),
        ({"pom.xml": "", "mvnw": ""}, ["./mvnw -B verify"]),
        ({"build.gradle.kts": ""}, ["gradle check"]),
    ],
)
def test_gates_are_proposed_from_a_repositorys_files(files, gates):
    assert propose_gates(files.get) == gates

"""Installs Forge from a wheel and from git, and tries `demo` and `serve` from each, outside the checkout.

Run it with `python -m tests.installed [wheel|git]...`. It needs a package index. The git way installs the last commit.
"""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.forgeweb.pages.server import Server
from tests.support.loopback import free_port
from tests.support.waiting import until

CHECKOUT = Path(__file__).resolve().parents[1]
PAGES = ("/", "/board/", "/activity/", "/new/", "/settings/", "/settings/notifications/", "/admin/")


def from_a_wheel(folder):
    """`build` makes the wheel from the source archive, so that is checked too."""
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, CHECKOUT], check=True, stdout=subprocess.DEVNULL)
    return next(folder.glob("*.whl"))


def from_git(folder):
    return f"git+{CHECKOUT.as_uri()}"


WAYS = {"wheel": from_a_wheel, "git": from_git}


def install(source, venv):
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "-q", "-c", CHECKOUT / "requirements.txt", source], check=True)
    return venv / "bin/forgeweb"


@contextmanager
def running(command, folder, program):
    port = free_port()
    env = {"PATH": os.defpath, "HOME": str(folder), "FORGE_CLAUDE_BIN": str(folder / "no-claude")}
    server = Server(f"http://127.0.0.1:{port}", folder, env | {"FORGE_MIN_FREE_GB": "0"})
    with (folder / "output").open("w") as output:
        options = {"env": server.env, "cwd": folder, "stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        with subprocess.Popen([program, command, f"--port={port}"], **options) as process:
            try:
                until("Forge answers", lambda: process.poll() is not None or server.is_healthy(), 120)
                assert process.poll() is None, server.output
                yield server
            finally:
                process.terminate()


def check(program, command, folder):
    """A merge shows that the prompts, the workers and the keeper are installed."""
    folder.mkdir()
    with (
        running(command, folder, program) as forge,
        httpx.Client(base_url=forge.url, follow_redirects=True, trust_env=False, timeout=60) as browser,
    ):
        browser.get(forge.link).raise_for_status()
        html = "".join(browser.get(page).raise_for_status().text for page in PAGES)
        files = set(re.findall(r'"(/static/[^"#?]+)', html))
        assert {".css", ".js", ".svg"} <= {Path(file).suffix for file in files}
        for file in files:
            browser.get(file).raise_for_status()
        if command == "serve":
            token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', html)[1]
            browser.post("/settings/add-samples/", data={"csrfmiddlewaretoken": token}).raise_for_status()
        until("a sample is merged", lambda: 'data-state="merged ' in browser.get("/t/sample-auto/1/").text, 180)
    assert "Traceback" not in forge.output, forge.output


def main():
    for way in sys.argv[1:] or WAYS:
        with tempfile.TemporaryDirectory(prefix="forge-installed-") as name:
            folder = Path(name)
            program = install(WAYS[way](folder), folder / "venv")
            for command in ("demo", "serve"):
                check(program, command, folder / command)
                print(f"From {way}: `{command}` signs in, serves its pages and static files, and merges.", flush=True)


if __name__ == "__main__":
    main()

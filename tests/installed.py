"""Checks an installed wheel. Run it with that environment's Python, outside the checkout."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx


def check(home, port):
    env = {"PATH": os.environ["PATH"], "HOME": home}
    command = [Path(sys.executable).with_name("forgeweb"), "demo", "--port", str(port)]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            link = next(line.strip() for line in demo.stdout if line.startswith("http://"))
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", follow_redirects=True, trust_env=False) as browser:
                stylesheet = re.search(r'href="(/static/[^"]+\.css)', browser.get(link).text)[1]
                browser.get(stylesheet).raise_for_status()
                deadline = time.monotonic() + 120
                while "/change/" not in browser.get("/admin/tickets/ticket/?status__exact=merged").text:
                    assert time.monotonic() < deadline, "the demo merged nothing"
                    time.sleep(1)
        finally:
            demo.terminate()


if __name__ == "__main__":
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        free_port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        check(folder, free_port)
    print("The installed demo signs in, serves its pages and merges.")

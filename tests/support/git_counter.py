"""Counts git processes, with a script named `git` at the front of PATH."""

import os
import shlex
import shutil

MOST_FOR_A_TICKET = 70


class GitCounter:
    """Put `path` in the environment. With `forges_only`, the test's own git in the same process is not counted."""

    def __init__(self, folder, forges_only=False):
        folder.mkdir()
        self.path = f"{folder}{os.pathsep}{os.environ['PATH']}"
        self._log, self._trace = folder / "log", folder / "trace"
        log, trace, real = (shlex.quote(str(path)) for path in (self._log, self._trace, shutil.which("git")))
        condition = '[ "$GIT_NO_REPLACE_OBJECTS" ]' if forges_only else "true"
        note = f'echo "${{3:-$1}}" >> {log}; export GIT_TRACE={trace}'  # the command follows `-C FOLDER`
        (folder / "git").write_text(f'#!/bin/sh\nif {condition}; then {note}; fi\nexec {real} "$@"\n')
        (folder / "git").chmod(0o755)
        self.reset()

    def reset(self):
        self._log.write_text("")
        self._trace.write_text("")

    def commands(self):
        """Each one that Forge started. Git finds its own helpers without PATH, so they are not among them."""
        return self._log.read_text().splitlines()

    def helpers(self):
        """How many processes git started in turn, such as upload-pack and pack-objects."""
        return self._trace.read_bytes().count(b"trace: run_command:")

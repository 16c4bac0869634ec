"""Runs django-q's workers for `serve`, which holds the other end of standard input."""

import gc
import importlib
import os
import signal
import threading
import uuid
from multiprocessing import Event

import django


def die_with_serve(lifeline: int) -> None:
    """Every process of the cluster watches the pipe, so it does not matter which of them are left."""

    def watch() -> None:
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, name="lifeline", daemon=True).start()


def main() -> None:
    lifeline = os.dup(0)  # multiprocessing closes standard input in its children
    die_with_serve(lifeline)
    os.register_at_fork(after_in_child=lambda: die_with_serve(lifeline))
    django.setup()
    # Loaded before the workers are forked, and then left alone by the collector, so that they share the memory.
    importlib.import_module("tickets.tasks")
    gc.freeze()
    importlib.import_module("django_q.cluster").Sentinel(Event(), Event(), uuid.uuid4())


if __name__ == "__main__":
    main()

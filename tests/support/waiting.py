import time


def until(what, condition, seconds=30):
    """Polls until `condition()` is truthy, and returns its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)
    return value

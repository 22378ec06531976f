"""Waiting for a condition, so that tests pass on a slow machine and hurry on a fast one."""

import time

PATIENCE_SECONDS = 120


def wait_for(condition, what, timeout=PATIENCE_SECONDS, interval=0.1, details=None):
    """Returns the first truthy `condition()`; on a timeout, says `what` and adds `details()`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}\n{details() if details else ''}")
        time.sleep(interval)
    return result

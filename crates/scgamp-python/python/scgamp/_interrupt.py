"""Ctrl-C for a job with a long step that cannot be stopped."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from typing import TypeVar

from ._arguments import Runner

T = TypeVar("T")


def run_aside(job: Callable[[Runner], T], runner: Runner) -> T:
    """Run `job` on another thread. If we are interrupted, it is left to end after its present step."""
    outcome: Future[T] = Future()
    abandoned = threading.Event()

    def check() -> None:
        if abandoned.is_set():
            raise CancelledError

    def work() -> None:
        try:
            outcome.set_result(job((runner[0], runner[1], check)))
        except BaseException as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=work, name="scgamp", daemon=True).start()
        # Signals do not end a wait without a timeout on every system.
        while not wait([outcome], timeout=0.05).done:
            pass
    finally:
        abandoned.set()
    return outcome.result()

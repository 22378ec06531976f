"""Background tasks that end together, and whose failure is never lost."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any


class Crew:
    def __init__(self, on_failure: Callable[[BaseException], None]) -> None:
        self._on_failure = on_failure
        self._tasks: set[asyncio.Task[None]] = set()
        self._dismissed = self.has_failed = False

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        if self._dismissed:
            work.close()
        else:
            self.adopt(asyncio.create_task(work))

    def adopt(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    async def dismiss(self) -> None:
        self._dismissed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) is not None:
            self.has_failed = True
            self._on_failure(error)


class Coalesced:
    """Works for one caller at a time. A run that began after a call serves that call too."""

    def __init__(self, work: Callable[[], Awaitable[None]]) -> None:
        self._work = work
        self._turn = asyncio.Lock()
        self._runs = 0

    async def __call__(self) -> None:
        runs = self._runs
        async with self._turn:
            if self._runs == runs:
                self._runs += 1
                await self._work()

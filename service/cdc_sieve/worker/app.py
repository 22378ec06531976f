"""The Faust app: its agent on a channel of fetches, the agent's supervisor, and the web server."""

import asyncio
import logging
import signal
import time
from collections import deque
from collections.abc import AsyncIterable, Callable
from functools import partial
from typing import Any, Final

import faust
from faust.app.base import BootStrategy
from faust.transport.base import Transport
from mode import OneForOneSupervisor, Service, ServiceT

from cdc_sieve.kafka.fetching import Chunk
from cdc_sieve.kafka.security import Connection
from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.worker import web
from cdc_sieve.worker.listening import BoundedWeb
from cdc_sieve.worker.logs import describe_error, log
from cdc_sieve.worker.relay import RefusedError, Relay
from cdc_sieve.worker.reload import Reloader, log_warnings
from cdc_sieve.worker.settings import Settings
from cdc_sieve.worker.status import Status
from cdc_sieve.worker.traffic import SAMPLE_SECONDS
from cdc_sieve.worker.tuning import collect_cycles, tune_process

_HOUR_SECONDS: Final = 3600
_RESTART_PAUSE_SECONDS: Final = 1


class _WithoutKafka(BootStrategy):
    enable_kafka = False


class _NoConsumer(Service):
    """The parts of Faust's consumer that an agent's stream touches even when it reads no topic."""

    logger = logging.getLogger("faust.consumer")

    def __init__(self) -> None:
        super().__init__()
        self.unacked = self._unacked_messages = set[object]()

    def assignment(self) -> set[object]:
        return set()

    async def on_task_error(self, error: BaseException) -> None:
        """Faust would commit here."""


class SieveApp(faust.App):
    """Faust without its own Kafka path, which acknowledges an event even if the agent raises."""

    logger = logging.getLogger("faust.app")
    BootStrategy = _WithoutKafka

    def _new_transport(self) -> Any:
        """Faust would load its Kafka driver, which does not import with aiokafka 0.15."""
        return Transport(self.conf.broker_consumer, self)

    def _new_consumer(self) -> Any:
        return _NoConsumer()

    def _create_directories(self) -> None:
        """There are no tables, so nothing is written to disk."""

    async def _wait_for_table_recovery_completed(self) -> bool:
        return False


class RestartBudget:
    def __init__(self, per_hour: int | None, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_hour = per_hour
        self._clock = clock
        self._restarts: deque[float] = deque()

    def spend(self) -> bool:
        """Whether one more restart is allowed now."""
        now = self._clock()
        while self._restarts and self._restarts[0] <= now - _HOUR_SECONDS:
            self._restarts.popleft()
        self._restarts.append(now)
        return self._per_hour is None or len(self._restarts) <= self._per_hour


class Supervisor(OneForOneSupervisor):
    """Asks before each restart, and starts the replacement at once, not five seconds later."""

    logger = logging.getLogger("mode.supervisors")

    def __init__(self, may_restart: Callable[[], bool], **options: Any) -> None:
        super().__init__(**options)
        self._may_restart = may_restart

    async def restart_service(self, service: ServiceT) -> None:
        if self._may_restart():
            await asyncio.sleep(_RESTART_PAUSE_SECONDS)
            await super().restart_service(service)
            await self.start_services(self._services)


class Worker:
    def __init__(self, settings: Settings, connection: Connection, rules: Rules) -> None:
        self._status = Status(rules, settings.stuck_after_seconds)
        self._budget = RestartBudget(settings.max_restarts_per_hour)
        self._exit_code: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._app = SieveApp("cdc-sieve", web_in_thread=False)
        self._web = self._app.web = BoundedWeb(
            self._app, settings.http_host, settings.http_port, settings.http_tls()
        )
        web.add_views(self._app, self._status)
        # Faust's annotations are narrower than it is: a channel takes any value, not only events,
        # and a strategy may be any callable.
        fetches: Any = self._app.channel(maxsize=1)
        self._relay = Relay(settings, connection, self._status, fetches.put)
        self._reloader = Reloader(settings, self._status, self._relay.use)
        supervisor: Any = partial(Supervisor, self._may_restart)
        self._app.agent(fetches, name="sieve", supervisor_strategy=supervisor)(self._agent)

    async def serve(self) -> int:
        """Runs until SIGTERM or SIGINT, and returns the exit code."""
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGHUP, self._reloader.request)
        loop.add_signal_handler(signal.SIGTERM, self._relay.stop)
        loop.add_signal_handler(signal.SIGINT, self._relay.stop)
        log_warnings(self._status.rules)
        try:
            await self._app.start()
        except OSError as error:
            fix = "change SIEVE_HTTP_HOST or SIEVE_HTTP_PORT"
            log.error("http_port_unavailable", cause=describe_error(error), fix=fix)
            return 1
        self._app.flow_control.resume()
        log.info("started", http_port=self._web.port)
        async with asyncio.TaskGroup() as tasks:
            chores = self._reloader.run(), self._sample(), collect_cycles()
            running = [tasks.create_task(chore) for chore in chores]
            code = await self._exit_code
            for task in running:
                task.cancel()
        await self._app.stop()
        log.info("stopped", exit_code=code)
        return code

    async def _sample(self) -> None:
        while True:
            await asyncio.sleep(SAMPLE_SECONDS)
            self._status.sample()

    async def _agent(self, fetches: AsyncIterable[list[Chunk]]) -> None:
        """The relay feeds the channel. If either side raises, the other ends with it."""
        try:
            async with asyncio.TaskGroup() as tasks:
                sifting = tasks.create_task(self._sift(fetches))
                await self._relay.run()
                sifting.cancel()
        except ExceptionGroup as failures:
            error = failures.exceptions[0]
            if not isinstance(error, RefusedError):
                log.error("agent_crashed", exc_info=error)
                raise error from None
            log.error("broker_refused", cause=str(error))
            self._exit(1)
        self._exit(0)

    async def _sift(self, fetches: AsyncIterable[list[Chunk]]) -> None:
        async for chunks in fetches:
            await self._relay.sift(chunks)

    def _may_restart(self) -> bool:
        if self._status.draining:
            self._exit(1)
        elif self._budget.spend():
            self._status.restarted()
            log.warning("agent_restarting")
        else:
            log.error("too_many_restarts", fix="see agent_crashed above")
            self._exit(1)
        return not self._exit_code.done()

    def _exit(self, code: int) -> None:
        if not self._exit_code.done():
            self._exit_code.set_result(code)


async def serve(settings: Settings, connection: Connection, rules: Rules) -> int:
    tune_process()
    return await Worker(settings, connection, rules).serve()

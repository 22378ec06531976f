"""Every place where we reach past aiokafka's public interface. Tests pin each name used here.

aiokafka does the handshakes, most requests, the cluster's layout and group membership. Its
fetcher and producer are not used: they copy each byte several times, one failed output stops
every other, and nothing keeps a replica from writing once it has lost its partitions.
"""

import asyncio
import logging
import math
import socket
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from io import BytesIO
from typing import Any, Protocol

from aiokafka import errors
from aiokafka.abc import ConsumerRebalanceListener
from aiokafka.client import AIOKafkaClient, ConnectionGroup
from aiokafka.conn import AIOKafkaConnection, CloseReason
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.consumer.subscription_state import SubscriptionState
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.protocol.coordination import FindCoordinatorRequest
from aiokafka.protocol.group import HeartbeatRequest, JoinGroupRequest, SyncGroupRequest

from cdc_sieve.kafka.codes import BrokerError, Code
from cdc_sieve.kafka.framing import Frames
from cdc_sieve.kafka.group_errors import GroupErrors
from cdc_sieve.kafka.metadata import Address, Metadata, View
from cdc_sieve.kafka.protocol import OwnRequest, best_version, what_is_lacking
from cdc_sieve.kafka.security import Connection
from cdc_sieve.kafka.sources import Sources
from cdc_sieve.kafka.streaks import Streaks
from cdc_sieve.kafka.wire import NO_EPOCH

METADATA_INTERVAL_SECONDS = 3

KafkaError: type[Exception] = errors.KafkaError

# Azure forgets a connection after four idle minutes, and Linux would first probe after two hours.
_KEEPALIVE_IDLE_SECONDS = 60
_TCP_KEEPIDLE: int = getattr(socket, "TCP_KEEPIDLE", 0x10)  # On macOS it is TCP_KEEPALIVE.

# It logs every routine retry and rebalance as an error. What matters reaches us as an exception.
logging.getLogger(GroupCoordinator.__module__).setLevel(logging.CRITICAL)


class Warn(Protocol):
    """Logs a warning, unless one with the same event and key was logged just now."""

    def __call__(self, event: str, key: Hashable, **fields: object) -> None: ...


class Link(AIOKafkaConnection):
    """aiokafka's connection without its stream buffers. The caller sets the timeouts.

    A broker that names a throttle time reads no more from the socket until `throttled_until`.
    """

    async def connect(self) -> None:
        self.throttled_until = -math.inf
        self._deadlines: dict[asyncio.Timeout, float] = {}
        self._request_timeout = None
        self._closed_fut = self._loop.create_future()
        self._closed_fut.set_result(None)
        self._read_task = self._closed_fut
        frames = Frames(self._on_frame, self._on_lost)
        self._writer, self._reader = await self._loop.create_connection(
            lambda: frames, self.host, self.port, ssl=self._ssl_context
        )
        try:
            endpoint = self._writer.get_extra_info("socket")
            endpoint.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            endpoint.setsockopt(socket.IPPROTO_TCP, _TCP_KEEPIDLE, _KEEPALIVE_IDLE_SECONDS)
            await self._do_version_lookup()
            if lack := what_is_lacking(self._versions):
                raise errors.IncompatibleBrokerVersion(lack)
            if self._security_protocol.startswith("SASL"):
                await self._do_sasl_handshake()
        except BaseException:
            self.close()
            raise

    def connected(self) -> bool:
        return self._writer is not None

    def version_of(self, kind: type[OwnRequest]) -> int | None:
        return best_version(kind.API_KEY, kind.VERSIONS, self._versions)

    async def exchange(self, request: Any, timeout_seconds: float) -> Any:
        """Time for which the link is throttled does not count towards the timeout."""
        async with asyncio.timeout(self.throttle_seconds() + timeout_seconds) as deadline:
            self._deadlines[deadline] = timeout_seconds
            try:
                return await self.send(request)
            finally:
                del self._deadlines[deadline]

    def throttle(self, seconds: float) -> None:
        self.throttled_until = time.monotonic() + seconds
        for deadline, timeout_seconds in self._deadlines.items():
            if not deadline.expired():
                deadline.reschedule(self._loop.time() + seconds + timeout_seconds)

    def throttle_seconds(self) -> float:
        return max(self.throttled_until - time.monotonic(), 0) if self.connected() else 0

    def close(self, reason: int | None = None, exc: BaseException | None = None) -> Any:
        if self._writer is not None:
            self._writer.abort()  # A request that was given up on must not go out later.
        return super().close(reason, exc)

    def send(self, request: Any, expect_response: bool = True) -> Any:
        if not isinstance(request, OwnRequest):
            return super().send(request)
        if self._writer is None:
            raise errors.KafkaConnectionError(f"Connection at {self.host}:{self.port} closed")
        if (version := self.version_of(type(request))) is None:
            raise errors.IncompatibleBrokerVersion
        request.API_VERSION = version
        pieces = request.body()
        correlation_id = self._next_correlation_id()
        header = request.build_request_header(correlation_id, self._client_id).encode()
        size = len(header) + sum(map(len, pieces))
        self._writer.writelines([size.to_bytes(4) + header, *pieces])
        answer = self._loop.create_future()
        self._requests.append((correlation_id, request, answer))
        return answer

    def _on_frame(self, frame: BytesIO) -> None:
        if self._writer is not None:
            try:
                self._handle_frame(frame.getvalue())
            except IndexError, ValueError:
                # Their messages would quote the response, which may hold rows.
                self._on_lost(ConnectionError("the answer is not Kafka's protocol"))

    def _on_lost(self, error: BaseException | None) -> None:
        self.close(CloseReason.CONNECTION_BROKEN, error)


class Client(AIOKafkaClient):
    """aiokafka's client, which here knows every topic and never has a broker create one.

    A broker gets one connection per `group`, because it answers a connection's requests in turn.
    """

    def __init__(self, connection: Connection, timeout_seconds: float, warn: Warn) -> None:
        self._options = connection.client_options()
        super().__init__(metadata_max_age_ms=METADATA_INTERVAL_SECONDS * 1000, **self._options)
        del self._options["bootstrap_servers"]
        self.timeout_seconds = timeout_seconds
        self.max_request_bytes = connection.max_request_bytes
        self.warn = warn
        self.group_errors = GroupErrors(warn)
        self.streaks = Streaks()
        self.cluster_id = ""
        self.topic_ids: dict[str, str] = {}
        self.partition_counts: dict[str, int] = {}
        self.metadata_at = -math.inf
        self.failure = ""
        self._explain = connection.explain
        self._view: View | None = None
        self._controller_id = -1
        self._sources = Sources(self._view_of, lambda source, cause: self._failed(*source, cause))
        self._locks: defaultdict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)

    def start(self) -> asyncio.Task[None]:
        self._sync_task: asyncio.Task[None] = asyncio.create_task(self._follow_cluster())
        return self._sync_task

    async def close(self) -> None:
        with suppress(Exception):  # If the task failed, whoever started it has heard.
            await super().close()
        self.disconnect(*{group for _, group in self._conns})

    def disconnect(self, *groups: Hashable) -> None:
        for key in [key for key in self._conns if key[1] in groups]:
            self._conns.pop(key).close(CloseReason.SHUTDOWN)

    def replica_count(self, name: str) -> int:
        """The least of any partition: one that is being moved has more for the time being."""
        topic = self._view and self._view.topics.get(name)
        return min((len(entry[3]) for entry in topic.partitions), default=0) if topic else 0

    def leader_epoch(self, partition: tuple[str, int]) -> int:
        return NO_EPOCH if self._view is None else self._view.leader_epoch(*partition)

    async def send(
        self,
        node_id: int | Address,
        request: Any,
        *,
        group: Hashable = ConnectionGroup.DEFAULT,
        timeout_seconds: float | None = None,
    ) -> Any:
        """Raises only KafkaError."""
        return await self.ask(await self.link(node_id, group), request, timeout_seconds)

    async def controller_link(self) -> Link:
        """ZooKeeper's clusters create topics only there. KRaft names any live broker as that."""
        is_listed = self.cluster.broker_metadata(self._controller_id) is not None
        return await self.link(self._controller_id if is_listed else self.get_random_node())

    async def refresh_after(self, seconds: float) -> None:
        """Pause before a retry, and start to find out meanwhile whether the cluster has changed."""
        self.force_metadata_update()
        await asyncio.sleep(seconds)

    async def ask(self, link: Link, request: Any, timeout_seconds: float | None = None) -> Any:
        """Writes the request before it first yields."""
        name, broker = _name_of(request), f"{link.host}:{link.port}"
        try:
            answer = await link.exchange(request, timeout_seconds or self.timeout_seconds)
        except TimeoutError:
            link.close(CloseReason.CONNECTION_TIMEOUT)
            raise self._failed(link.host, link.port, f"does not answer {name}") from None
        except errors.KafkaConnectionError as error:
            cause = f"hung up on {name}"
            if error.__cause__ is not None:
                cause += f" ({error.__cause__})"
            # Once is routine: so does a broker that stops, or whose login has expired.
            if self.streaks.keeps_failing((broker, name)):
                raise self._failed(link.host, link.port, cause, "broker_unusable") from None
            self.failure = f"{broker} {cause}"
            raise errors.KafkaConnectionError(self.failure) from None
        except NotImplementedError, errors.IncompatibleBrokerVersion:
            # Not one of those that every link is checked for, so the caller may do without.
            cause = f"{broker} offers no usable version of {name}"
            raise errors.IncompatibleBrokerVersion(cause) from None
        self.streaks.succeeded((broker, name))
        if (seconds := getattr(answer, "throttle_time_ms", 0) / 1000) > 0:
            link.throttle(seconds)
            cause = f"a quota holds {name} requests back for {seconds:g} s"
            self.warn("throttled", broker, broker=broker, cause=cause, seconds=seconds)
        return answer

    async def link(self, node_id: int | Address, group: Hashable = ConnectionGroup.DEFAULT) -> Link:
        """Waits out any throttle: a request sent meanwhile could be read long after it was sent."""
        while True:
            link = await self._connected_link(node_id, group)
            if not (seconds := link.throttle_seconds()):
                return link
            await asyncio.sleep(min(seconds, METADATA_INTERVAL_SECONDS))

    async def _connected_link(self, node_id: int | Address, group: Hashable) -> Link:
        if isinstance(node_id, tuple):
            host, port = node_id
        elif broker := self.cluster.broker_metadata(node_id):
            host, port = broker.host, broker.port
        else:
            raise errors.NodeNotReadyError(f"broker {node_id} is not in the cluster")
        key = (host, port), group
        async with self._locks[key]:
            link: Link | None = self._conns.get(key)
            if link is None or not link.connected():
                link = Link(host, port, **self._options)
                try:
                    async with asyncio.timeout(self.timeout_seconds / 3):
                        await link.connect()
                except errors.IncompatibleBrokerVersion as error:
                    raise self._failed(host, port, error.args[0], "broker_unusable") from None
                except (OSError, errors.KafkaError) as error:
                    cause, is_refusal = self._explain(error)
                    event = "broker_unusable" if is_refusal else "broker_unreachable"
                    raise self._failed(host, port, cause, event) from None
                self._conns[key] = link
            return link

    async def coordinator_lookup(self, coordinator_type: int, coordinator_key: str) -> int:
        """aiokafka repeats this for as long as the error is retriable, and tells no one."""
        request = FindCoordinatorRequest(coordinator_key, coordinator_type)
        response = await self.send(self.get_random_node(), request)
        if response.error_code == Code.GROUP_AUTHORIZATION_FAILED:
            raise errors.GroupAuthorizationFailedError
        is_listed = self.cluster.broker_metadata(response.coordinator_id) is not None
        code = response.error_code or (Code.NONE if is_listed else Code.COORDINATOR_NOT_AVAILABLE)
        self.group_errors.note(coordinator_key, _name_of(request), code)
        if code:
            raise BrokerError(code)
        return int(response.coordinator_id)

    async def _get_conn(self, node_id: int, *, group: Hashable, no_hint: bool = False) -> Any:
        try:
            return await self.link(node_id, group)
        except errors.KafkaError:
            return None

    def _failed(
        self, host: str, port: int, cause: str, event: str = "broker_unreachable"
    ) -> errors.KafkaError:
        self.failure = f"{host}:{port} {cause}"
        self.warn(event, (host, port), broker=f"{host}:{port}", cause=self.failure)
        return errors.KafkaConnectionError(self.failure)

    async def _follow_cluster(self) -> None:
        tasks = [*map(asyncio.create_task, (self._md_synchronizer(), self._compare_sources()))]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    async def _metadata_update(self, cluster_metadata: Any, topics: Any) -> bool:
        bootstrap = [(host, port) for host, port, _ in self.hosts]
        if (view := await self._sources.newest(self._view, bootstrap)) is not None:
            self._adopt(view)
        return view is not None

    async def _compare_sources(self) -> None:
        while True:
            await asyncio.sleep(2 * METADATA_INTERVAL_SECONDS)
            if await self._sources.compare(self._view):
                self.force_metadata_update()

    async def _view_of(self, source: Address, group: str) -> View | None:
        try:
            view: View = await self.send(source, Metadata(), group=group)
        except errors.KafkaError:
            return None
        if not view.brokers:
            self.failure = "{}:{} lists no broker".format(*source)
            return None
        return view

    def _adopt(self, view: View) -> None:
        self._controller_id, self.metadata_at = view.controller_id, time.monotonic()
        if self._view is None or view.content != self._view.content:
            self._view, self.cluster_id = view, view.cluster_id
            self.topic_ids = {name: topic.id for name, topic in view.topics.items()}
            self.partition_counts = {name: len(t.partitions) for name, t in view.topics.items()}
            self.cluster.update_metadata(view.as_response())


def _name_of(request: object) -> str:
    name = type(request).__name__.removesuffix("Request")
    return "ListOffsets" if name == "Offset" else name  # aiokafka keeps its old name.


class Coordinator(GroupCoordinator):
    """aiokafka's group member, which here also knows until when its partitions are surely its own.

    The broker evicts a member no sooner than a session after it last heard from it.
    """

    def __init__(
        self,
        client: Client,
        group_id: str,
        session_seconds: float,
        listener: ConsumerRebalanceListener,
        on_lease: Callable[[], None],
        assignor: Any = RoundRobinPartitionAssignor,
    ) -> None:
        self.lease_until = -math.inf
        self._session_seconds = session_seconds
        self._on_lease = on_lease
        self._listener = listener
        subscription = SubscriptionState()
        subscription.register_fetch_waiters(())
        super().__init__(
            client,
            subscription,
            group_id=group_id,
            assignors=(assignor,),
            session_timeout_ms=int(session_seconds * 1000),
            rebalance_timeout_ms=int(session_seconds * 2000),
            heartbeat_interval_ms=min(session_seconds * 100, 1000),
            retry_backoff_ms=200,
            enable_auto_commit=False,
            max_poll_interval_ms=math.inf,
        )

    @property
    def task(self) -> asyncio.Task[None]:
        task: asyncio.Task[None] = self._coordination_task
        return task

    def subscribe(self, topics: set[str]) -> None:
        if self._subscription.subscription is None or topics != self._subscription.topics:
            self._subscription.subscribe(topics, self._listener)

    async def ask(self, request: Any) -> Any:
        await self.ensure_coordinator_known()
        return await self._send_req(request)

    async def leave(self) -> None:
        """Unlike `close`, does not wait for a rebalance or a broker to come back."""
        self._closing.set_result(None)
        tasks = [task for task in (self._coordination_task, self._heartbeat_task) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._client.disconnect(ConnectionGroup.COORDINATION)
        with suppress(TimeoutError):
            async with asyncio.timeout(2):
                await self._maybe_leave_group()

    def reset_generation(self) -> None:
        self.lease_until = -math.inf
        super().reset_generation()

    def start_commit_offsets_refresh_task(self, assignment: Any) -> None:
        """Only aiokafka's own fetcher needs it."""

    async def _send_req(self, request: Any) -> Any:
        if self.coordinator_id is None:
            raise errors.GroupCoordinatorNotAvailableError
        waits_for_others = isinstance(request, JoinGroupRequest | SyncGroupRequest)
        sent_at = time.monotonic()
        try:
            response = await self._client.send(
                self.coordinator_id,
                request,
                group=ConnectionGroup.COORDINATION,
                timeout_seconds=self._client.timeout_seconds * (3 if waits_for_others else 0.5),
            )
        except errors.KafkaError:
            self.coordinator_dead()
            raise
        if waits_for_others or isinstance(request, HeartbeatRequest):
            self._client.group_errors.note(self.group_id, _name_of(request), response.error_code)
        if isinstance(request, HeartbeatRequest | SyncGroupRequest) and not response.error_code:
            self.lease_until = sent_at + self._session_seconds * 0.9
            self._on_lease()
        return response

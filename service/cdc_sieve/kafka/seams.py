"""Every place where we reach past aiokafka's public interface. Tests pin each name used here.

aiokafka does the handshakes, most requests, the cluster's layout and group membership. Its
fetcher and producer are not used: they copy each byte several times, one failed output stops
every other, and nothing keeps a replica from writing once it has lost its partitions.
"""

import asyncio
import logging
import math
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
from aiokafka.protocol.group import HeartbeatRequest, JoinGroupRequest, SyncGroupRequest
from aiokafka.protocol.metadata import MetadataResponse_v1

from cdc_sieve.kafka.framing import Frames
from cdc_sieve.kafka.protocol import ALL_METADATA, Encoded, Versioned, decode_metadata
from cdc_sieve.kafka.security import Connection

METADATA_INTERVAL_SECONDS = 3

KafkaError: type[Exception] = errors.KafkaError

Address = tuple[str, int]

# It logs every routine retry and rebalance as an error. What matters reaches us as an exception.
logging.getLogger(GroupCoordinator.__module__).setLevel(logging.CRITICAL)


class Warn(Protocol):
    """Logs a warning, unless one with the same event and key was logged just now."""

    def __call__(self, event: str, key: Hashable, **fields: object) -> None: ...


class Link(AIOKafkaConnection):
    """aiokafka's connection without its stream buffers. The caller sets the timeouts."""

    async def connect(self) -> None:
        self._request_timeout = None
        self._closed_fut = self._loop.create_future()
        self._closed_fut.set_result(None)
        self._read_task = self._closed_fut
        frames = Frames(self._on_frame, self._on_lost)
        self._writer, self._reader = await self._loop.create_connection(
            lambda: frames, self.host, self.port, ssl=self._ssl_context
        )
        try:
            await self._do_version_lookup()
            if self._security_protocol.startswith("SASL"):
                await self._do_sasl_handshake()
        except BaseException:
            self.close()
            raise

    def connected(self) -> bool:
        return self._writer is not None

    def close(self, reason: int | None = None, exc: BaseException | None = None) -> Any:
        if self._writer is not None:
            self._writer.abort()  # A request that was given up on must not go out later.
        return super().close(reason, exc)

    def send(self, request: Any, expect_response: bool = True) -> Any:
        if not isinstance(request, Encoded):
            return super().send(request)
        if self._writer is None:
            raise errors.KafkaConnectionError(f"Connection at {self.host}:{self.port} closed")
        Versioned(request).prepare(self._versions)
        correlation_id = self._next_correlation_id()
        header = request.build_request_header(correlation_id, self._client_id).encode()
        size = len(header) + sum(map(len, request.pieces))
        self._writer.writelines([size.to_bytes(4) + header, *request.pieces])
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
        self.warn = warn
        self.topic_ids: dict[str, str] = {}
        self.partition_counts: dict[str, int] = {}
        self.metadata_at = -math.inf
        self.failure = ""
        self._metadata = b""
        self._metadata_source: Address | None = None
        self._locks: defaultdict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)

    def start(self) -> asyncio.Task[None]:
        self._sync_task: asyncio.Task[None] = asyncio.create_task(self._md_synchronizer())
        return self._sync_task

    async def close(self) -> None:
        with suppress(Exception):  # If the task failed, whoever started it has heard.
            await super().close()
        self.disconnect(*{group for _, group in self._conns})

    def disconnect(self, *groups: Hashable) -> None:
        for key in [key for key in self._conns if key[1] in groups]:
            self._conns.pop(key).close(CloseReason.SHUTDOWN)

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

    async def send_to_any(self, request: Any) -> Any:
        """To the controller, as ZooKeeper's clusters want; KRaft names any live broker as that."""
        controller = self.cluster.controller
        return await self.send(controller.nodeId if controller else self.get_random_node(), request)

    async def refresh_after(self, seconds: float) -> None:
        """Pause before a retry, and start to find out meanwhile whether the cluster has changed."""
        self.force_metadata_update()
        await asyncio.sleep(seconds)

    async def ask(self, link: Link, request: Any, timeout_seconds: float | None = None) -> Any:
        """Writes the request before it first yields."""
        try:
            async with asyncio.timeout(timeout_seconds or self.timeout_seconds):
                return await link.send(request)
        except TimeoutError:
            link.close(CloseReason.CONNECTION_TIMEOUT)
            raise self._failed(link.host, link.port, "does not answer") from None
        except NotImplementedError, errors.IncompatibleBrokerVersion:
            self.failure = f"{link.host}:{link.port} lacks a request that Kafka has had since 2.8"
            raise errors.IncompatibleBrokerVersion(self.failure) from None

    async def link(self, node_id: int | Address, group: Hashable) -> Link:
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
                except (OSError, errors.KafkaError) as error:
                    raise self._failed(host, port, f"cannot be reached: {error!r}") from None
                self._conns[key] = link
            return link

    async def _get_conn(self, node_id: int, *, group: Hashable, no_hint: bool = False) -> Any:
        try:
            return await self.link(node_id, group)
        except errors.KafkaError:
            return None

    def _failed(self, host: str, port: int, cause: str) -> errors.KafkaError:
        self.failure = f"{host}:{port} {cause}"
        self.warn("broker_unreachable", (host, port), cause=self.failure)
        return errors.KafkaConnectionError(self.failure)

    async def _metadata_update(self, cluster_metadata: Any, topics: Any) -> bool:
        """Stays with one broker while it answers: two may disagree for a moment."""
        sources = [(broker.host, broker.port) for broker in self.cluster.brokers()]
        sources += [(host, port) for host, port, _ in self.hosts]
        for source in sorted(dict.fromkeys(sources), key=lambda at: at != self._metadata_source):
            try:
                body = (await self.send(source, ALL_METADATA, group="metadata")).body
            except errors.KafkaError:
                continue
            if body != self._metadata:
                fields, topic_ids = decode_metadata(body)
                if not fields[0]:
                    continue
                self._metadata, self.topic_ids = body, topic_ids
                self.partition_counts = {topic[1]: len(topic[3]) for topic in fields[2]}
                self.cluster.update_metadata(MetadataResponse_v1(*fields))
            self._metadata_source, self.metadata_at = source, time.monotonic()
            return True
        return False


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
        if isinstance(request, HeartbeatRequest | SyncGroupRequest) and not response.error_code:
            self.lease_until = sent_at + self._session_seconds * 0.9
            self._on_lease()
        return response

"""How to reach the cluster (TLS, SASL), and why a broker cannot be reached."""

import asyncio
import re
import ssl
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from aiokafka import errors
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.admin import ApiVersionRequest
from aiokafka.protocol.metadata import MetadataRequest

from cdc_sieve.kafka.protocol import what_is_lacking

PROBE_TIMEOUT_MS = 5000
MAX_REQUEST_BYTES = 4 * 1024 * 1024

# OpenSSL's X509_V_ERR_* codes.
_WRONG_HOST = {62, 64}
_OUT_OF_DATE = {9, 10}
_TOO_WEAK = {66, 67, 68}
# A TLS listener answers plain text with an alert, whose first bytes aiokafka takes for a length.
_TLS_ALERT = 0x1503


_ADDRESS = re.compile(r"(?:[\w-]{1,63}(?:\.[\w-]{1,63})*\.?|\[[\da-fA-F:.]+\])(?::(\d{1,5}))?")


def is_broker_address(text: str) -> bool:
    match = _ADDRESS.fullmatch(text)
    return match is not None and 0 < int(match[1] or 9092) < 65536


class Obstacle(NamedTuple):
    """What stands between us and the cluster. If `refused`, waiting will not remove it."""

    cause: str
    refused: bool = False


@dataclass(frozen=True)
class Connection:
    brokers: tuple[str, ...]
    security_protocol: str = "PLAINTEXT"
    ssl_context: ssl.SSLContext | None = None
    sasl_mechanism: str = "PLAIN"
    sasl_username: str | None = None
    sasl_password: str | None = field(default=None, repr=False)
    client_id: str = "cdc-sieve"
    max_request_bytes: int = MAX_REQUEST_BYTES

    def client_options(self) -> dict[str, Any]:
        """Keyword arguments for aiokafka's consumer, producer, admin client and plain client."""
        return {"bootstrap_servers": list(self.brokers), **self._security_options()}

    async def obstacle(self) -> Obstacle | None:
        """Knock at every bootstrap broker; None if one lets us in.

        aiokafka reports a wrong CA, a wrong password and a broker that is down all as
        "unable to bootstrap", so the cause has to be found on a connection of our own.
        """
        hosts = collect_hosts(self.brokers, randomize=False)
        results = await asyncio.gather(*(self._knock(host, port) for host, port, _ in hosts))
        obstacles = [result for result in results if result is not None]
        if len(obstacles) < len(results):
            return None
        return next((found for found in obstacles if found.refused), obstacles[0])

    def explain(self, error: Exception) -> Obstacle:
        """Why a connection could not be made. The cause completes "the broker ..."."""
        refusal = self._refusal(error) or self._refusal(error.__cause__)
        return Obstacle(refusal or self._outage(error), refusal is not None)

    def _security_options(self) -> dict[str, Any]:
        return {
            "client_id": self.client_id,
            "security_protocol": self.security_protocol,
            "ssl_context": self.ssl_context,
            "sasl_mechanism": self.sasl_mechanism,
            "sasl_plain_username": self.sasl_username,
            "sasl_plain_password": self.sasl_password,
        }

    async def _knock(self, host: str, port: int) -> Obstacle | None:
        try:
            connection = await create_conn(
                host, port, request_timeout_ms=PROBE_TIMEOUT_MS, **self._security_options()
            )
            try:
                offered = (await connection.send(ApiVersionRequest())).api_versions
                if lack := what_is_lacking({key: (low, high) for key, low, high in offered}):
                    return Obstacle(f"{host}:{port} {lack}", refused=True)
                # A SASL listener lets anyone connect, and hangs up at the first real request.
                await connection.send(MetadataRequest([]))
            finally:
                connection.close()
        except (OSError, errors.KafkaError) as error:
            cause, refused = self.explain(error)
            return Obstacle(f"{host}:{port} {cause}", refused)
        return None

    def _refusal(self, error: BaseException | None) -> str | None:
        match error:
            case ssl.SSLCertVerificationError():
                return _explain_certificate(error)
            case ssl.SSLError() if re.search("ALERT_.*(CERTIFICATE|UNKNOWN_CA)", str(error)):
                return (
                    "wants a client certificate from a CA that it trusts; "
                    "check SIEVE_SSL_CERT_FILE and SIEVE_SSL_KEY_FILE"
                )
            case asyncio.IncompleteReadError(expected=int(size)) if size >> 16 == _TLS_ALERT:
                return "speaks TLS; set SIEVE_SECURITY_PROTOCOL to SSL or SASL_SSL"
            case errors.SaslAuthenticationFailed():
                return (
                    f"refused the user name or password ({self.sasl_mechanism}); "
                    "check SIEVE_SASL_USERNAME and SIEVE_SASL_PASSWORD"
                )
            case errors.UnsupportedSaslMechanismError():
                return f"does not offer {self.sasl_mechanism}; check SIEVE_SASL_MECHANISM"
            case errors.IllegalSaslStateError():
                return "does not use SASL; check SIEVE_SECURITY_PROTOCOL"
        return None

    def _outage(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return "gave no answer in time"
        if isinstance(error, ConnectionResetError | ssl.SSLError | errors.KafkaConnectionError):
            # So does a broker that is stopping, or a proxy with none behind it.
            # The alert that refuses a client certificate is lost if the reset overtakes it.
            also = ", and any SIEVE_SSL_CERT_FILE that it wants" if self.ssl_context else ""
            return (
                "hung up; if that broker is running, check that its listener fits "
                f"SIEVE_SECURITY_PROTOCOL={self.security_protocol}{also}"
            )
        return f"cannot be reached ({error})"


def _explain_certificate(error: ssl.SSLCertVerificationError) -> str:
    if error.verify_code in _WRONG_HOST:
        return (
            "has a certificate for another host name; "
            "use a name from that certificate in SIEVE_BROKERS and its advertised.listeners"
        )
    if error.verify_code in _OUT_OF_DATE:
        return f"has a certificate that is out of date ({error.verify_message})"
    if error.verify_code in _TOO_WEAK:
        return (
            f"has a certificate that is too weak to trust ({error.verify_message}); "
            "issue it and its CA anew, with SHA-256 and RSA keys of 2048 bits or more"
        )
    return (
        f"has a certificate that no trusted CA signed ({error.verify_message}); "
        "check SIEVE_SSL_CA_FILE"
    )

"""Every `SIEVE_*` variable, declared once. `environment.read_settings` fills them in."""

import ssl
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, FilePath, SecretStr
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from cdc_sieve.kafka.security import MAX_REQUEST_BYTES, Connection, is_broker_address
from cdc_sieve.rules.loading import load_rules, read_rules, simple_rules
from cdc_sieve.rules.ruleset import Rules

PREFIX = "SIEVE_"


class SettingsError(Exception):
    """One line per problem. It names variables and never quotes a value."""


def _brokers(text: str) -> tuple[str, ...]:
    brokers = tuple(filter(None, (part.strip() for part in text.split(","))))
    if not brokers or not all(map(is_broker_address, brokers)):
        raise ValueError("expected host:port, with commas between brokers")
    return brokers


def _restart_limit(text: str) -> int | None:
    if text.lower() == "unlimited":
        return None
    if not text.isdecimal():
        raise ValueError("expected a whole number or 'unlimited'")
    return int(text)


_LOWER = BeforeValidator(str.lower)
_UPPER = BeforeValidator(str.upper)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        frozen=True, hide_input_in_errors=True, use_attribute_docstrings=True
    )

    brokers: Annotated[tuple[str, ...], BeforeValidator(_brokers)] = Field(
        "localhost:9092", validate_default=True
    )
    """Bootstrap brokers as `host:port`, with commas between them."""
    group_id: str = "cdc-sieve"
    """The consumer group, whose replicas divide the partitions. Each deployment needs its own."""
    start_from: Annotated[Literal["earliest", "latest"], _LOWER] = "earliest"
    """Where a group with no offsets starts. Once it has any, new partitions are read in full."""
    client_id: str = Field("cdc-sieve", max_length=249)
    """The name under which brokers log our requests and apply their quotas."""
    compression: Annotated[Literal["input", "none", "gzip", "snappy", "lz4", "zstd"], _LOWER] = (
        "input"
    )
    """The codec for output. With `input`, records are compressed as they were when they came."""
    max_request_bytes: int = Field(MAX_REQUEST_BYTES, ge=16 * 1024, le=2**30)
    """The most that one Produce request carries. A record that is larger goes alone."""
    session_timeout_ms: int = Field(30_000, ge=1000)
    """How long the group waits for a silent replica before it moves that one's partitions."""

    rules_file: Path | None = None
    """The path of the rules file. A change to it is picked up while the service runs."""
    rules: str | None = None
    """The rules as YAML text, in place of a file."""
    topics: str | None = None
    """With no rules: the topics to read, as names, globs or `/regex/`, with commas between."""
    skipped_operations: str | None = None
    """With no rules: `skipped.operations` for every table."""
    to: str | None = None
    """With no rules: the output topic, as the `to` option."""
    mask_key: SecretStr | None = None
    """The HMAC key for `column.mask: hash`."""

    security_protocol: Annotated[
        Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], _UPPER
    ] = "PLAINTEXT"
    """What the brokers' listener speaks."""
    ssl_ca_file: FilePath | None = None
    """PEM certificates that may sign the brokers'. Unset, the system's are trusted."""
    ssl_cert_file: FilePath | None = None
    """The PEM client certificate, for mutual TLS."""
    ssl_key_file: FilePath | None = None
    """Its PEM private key, unless the certificate's file holds it."""
    ssl_key_password: SecretStr | None = None
    """The password of that key."""
    ssl_verify_hostname: bool = True
    """Whether a broker's certificate must name the host that we dialled."""
    sasl_mechanism: Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], _UPPER] = "PLAIN"
    """How to log in."""
    sasl_username: SecretStr | None = None
    """The user to log in as."""
    sasl_password: SecretStr | None = None
    """That user's password."""

    http_host: str = "127.0.0.1"
    """The address for metrics, health and the status page. The image sets `0.0.0.0`."""
    http_port: int = Field(6066, ge=0, le=65535)
    """Their port."""
    http_tls_cert_file: FilePath | None = None
    """A PEM certificate. With it, the port speaks HTTPS only."""
    http_tls_key_file: FilePath | None = None
    """Its PEM private key, unless the certificate's file holds it."""
    http_tls_key_password: SecretStr | None = None
    """The password of that key."""

    max_restarts_per_hour: Annotated[int | None, BeforeValidator(_restart_limit)] = Field(
        "10", validate_default=True
    )
    """How often a crashed agent is restarted before the process exits 1; or `unlimited`."""
    stuck_after_seconds: float = Field(60, gt=0)
    """How long the agent may make no progress, with a broker in reach, before `/healthz` fails."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _LOWER] = "info"
    """The least level that is logged."""
    log_format: Annotated[Literal["json", "text"], _LOWER] | None = None
    """Unset, it is `text` on a terminal and `json` elsewhere."""

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The stock source knows neither NAME_FILE nor that a misspelt variable is an error.
        return (init_settings,)

    def mask_key_bytes(self) -> bytes | None:
        key = _reveal(self.mask_key)
        return None if key is None else key.encode()

    def load_rules(self) -> Rules:
        """Raises RulesError, or SettingsError if there are no rules or they lack their key."""
        if self.rules_file is not None:
            rules = read_rules(self.rules_file)
        elif self.rules is not None:
            rules = load_rules(self.rules, "SIEVE_RULES")
        elif self.topics is not None:
            rules = simple_rules(self.topics, self.skipped_operations, self.to)
        else:
            raise SettingsError(
                "nothing to read: set SIEVE_RULES_FILE, SIEVE_RULES or SIEVE_TOPICS"
            )
        rules.require_topics()
        if rules.needs_mask_key and self.mask_key is None:
            raise SettingsError("the rules mask a column with 'hash': set SIEVE_MASK_KEY")
        return rules

    def connection(self) -> Connection:
        return Connection(
            self.brokers,
            self.security_protocol,
            self._kafka_tls() if self.security_protocol.endswith("SSL") else None,
            self.sasl_mechanism,
            _reveal(self.sasl_username),
            _reveal(self.sasl_password),
            self.client_id,
            self.max_request_bytes,
        )

    def http_tls(self) -> ssl.SSLContext | None:
        if self.http_tls_cert_file is None:
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        identity = self.http_tls_cert_file, self.http_tls_key_file, self.http_tls_key_password
        _load_identity(context, "SIEVE_HTTP_TLS", *identity)
        return context

    def _kafka_tls(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ssl_ca_file)
        except OSError as error:
            raise SettingsError(
                f"SIEVE_SSL_CA_FILE: expected PEM certificates ({error.strerror})"
            ) from None
        # As Java does. Strict checks refuse a CA with no key usage, as `openssl req -x509` makes,
        # and a certificate with no authority key id, as Strimzi has made. The chain still counts.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.check_hostname = self.ssl_verify_hostname
        if self.ssl_cert_file is not None:
            identity = self.ssl_cert_file, self.ssl_key_file, self.ssl_key_password
            _load_identity(context, "SIEVE_SSL", *identity)
        return context


def _reveal(secret: SecretStr | None) -> str | None:
    return None if secret is None else secret.get_secret_value()


def _load_identity(
    context: ssl.SSLContext, prefix: str, cert: Path, key: Path | None, password: SecretStr | None
) -> None:
    try:
        # With no password at all, OpenSSL would stop to ask for one on the terminal.
        context.load_cert_chain(cert, key, _reveal(password) or "")
    except OSError as error:
        raise SettingsError(
            f"{prefix}_CERT_FILE, {prefix}_KEY_FILE: expected a PEM certificate and its own key, "
            f"and {prefix}_KEY_PASSWORD if that is encrypted ({error.strerror})"
        ) from None

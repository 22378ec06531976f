"""Turns the environment into `Settings`, reporting every problem at once."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from pydantic import SecretStr, ValidationError

from cdc_sieve.rules.diagnostics import nearest
from cdc_sieve.worker.secrets import SecretError, read_secret
from cdc_sieve.worker.settings import PREFIX, Settings, SettingsError

VARIABLES = {PREFIX + name.upper(): field for name, field in Settings.model_fields.items()}
SECRETS = frozenset(name for name in VARIABLES if SecretStr in get_args(VARIABLES[name].annotation))
_KNOWN = [*VARIABLES, *(f"{name}_FILE" for name in sorted(SECRETS))]

# For each Service whose name starts with "sieve", Kubernetes sets NAME_SERVICE_HOST and its kin,
# and NAME_PORT=tcp://..., which for a Service called sieve-http is one of our own variables.
_SERVICE_LINK = re.compile(r".*_(SERVICE_(HOST|PORT(_\w+)?)|PORT_\d+_(TCP|UDP|SCTP)(_[A-Z]+)?)")
_SERVICE_URL = re.compile(r"(tcp|udp|sctp)://")


def read_settings(environ: Mapping[str, str]) -> Settings:
    """Raises SettingsError. Certificates are loaded too, so that a bad one stops the start."""
    problems: list[str] = []
    given = _given(environ, problems)
    problems += _conflicts(given)
    values: dict[str, Any] = {name.removeprefix(PREFIX).lower(): given[name] for name in given}
    try:
        settings = Settings(**values)
    except ValidationError as invalid:
        for error in invalid.errors():
            message = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
            problems.append(f"{PREFIX}{str(error['loc'][0]).upper()}: {message}")
    if problems:
        raise SettingsError("\n".join(problems))
    settings.connection()
    settings.http_tls()
    return settings


def _given(environ: Mapping[str, str], problems: list[str]) -> dict[str, str]:
    """Our variables that have a value, with secrets read from their files."""
    upper = {name.upper(): value for name, value in sorted(environ.items())}
    given: dict[str, str] = {}
    for name, value in upper.items():
        if not name.startswith(PREFIX) or _is_service_link(name, value):
            continue
        if name not in _KNOWN:
            problems.append(_unknown(name))
        elif name.removesuffix("_FILE") not in SECRETS and value.strip():
            given[name] = value if name == "SIEVE_RULES" else value.strip()
    for name in sorted(SECRETS):
        try:
            if (secret := read_secret(name, upper)) is not None:
                given[name] = secret
        except SecretError as error:
            problems.append(str(error))
            given[name] = ""  # So that it is not reported as missing too.
    return given


def _is_service_link(name: str, value: str) -> bool:
    return bool(
        _SERVICE_LINK.fullmatch(name) or (name.endswith("_PORT") and _SERVICE_URL.match(value))
    )


def _unknown(name: str) -> str:
    guess = nearest(name.removeprefix(PREFIX), (known.removeprefix(PREFIX) for known in _KNOWN))
    return f"{name}: no such setting" + (f"; did you mean {PREFIX}{guess}?" if guess else "")


def _conflicts(given: Mapping[str, str]) -> Iterator[str]:
    """Settings that would otherwise be ignored, such as a CA on a plaintext connection."""
    sources = [name for name in ("SIEVE_RULES_FILE", "SIEVE_RULES") if name in given]
    if sources:
        others = ("SIEVE_TOPICS", "SIEVE_SKIPPED_OPERATIONS", "SIEVE_TO")
        for name in (*sources[1:], *(other for other in others if other in given)):
            yield f"{name}: cannot be used together with {sources[0]}"

    protocol = given.get("SIEVE_SECURITY_PROTOCOL", "PLAINTEXT").upper()
    for layer, protocols in ("SSL", "SSL or SASL_SSL"), ("SASL", "SASL_SSL or SASL_PLAINTEXT"):
        for name in given:
            if name.startswith(f"SIEVE_{layer}_") and layer not in protocol:
                yield f"{name}: has no effect unless SIEVE_SECURITY_PROTOCOL is {protocols}"
    if protocol.startswith("SASL_"):
        for name in "SIEVE_SASL_USERNAME", "SIEVE_SASL_PASSWORD":
            if name not in given:
                yield f"{name}: needed for SASL, as is or in {name}_FILE"

    for prefix in "SIEVE_SSL", "SIEVE_HTTP_TLS":
        for name in f"{prefix}_KEY_FILE", f"{prefix}_KEY_PASSWORD":
            if name in given and f"{prefix}_CERT_FILE" not in given:
                yield f"{name}: has no effect without {prefix}_CERT_FILE"

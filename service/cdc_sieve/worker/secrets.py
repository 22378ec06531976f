"""Secrets from `NAME` or `NAME_FILE`. Apart from the settings, so that `apply` starts quickly."""

from collections.abc import Mapping
from pathlib import Path


class SecretError(Exception):
    """Names the variable, never its value: people put the secret itself in `NAME_FILE`."""


def read_secret(name: str, environ: Mapping[str, str]) -> str | None:
    value, path = environ.get(name, ""), environ.get(f"{name}_FILE", "").strip()
    if not path:
        return value if value.strip() else None
    if value.strip():
        raise SecretError(f"{name}_FILE: set either this or {name}, not both")
    try:
        secret = Path(path).read_text(encoding="utf-8-sig").rstrip("\n")
    except OSError as error:
        raise SecretError(f"{name}_FILE: cannot read that file ({error.strerror})") from None
    except UnicodeDecodeError:
        raise SecretError(f"{name}_FILE: that file is not UTF-8 text") from None
    if not secret:
        raise SecretError(f"{name}_FILE: that file is empty")
    return secret

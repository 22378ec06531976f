"""Takes up new rules on SIGHUP, or once the rules file has changed and stands still."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Final

from cdc_sieve.rules.diagnostics import RulesError
from cdc_sieve.rules.document import read_text
from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.sieve.sifting import Sieve
from cdc_sieve.worker.logs import log
from cdc_sieve.worker.settings import Settings, SettingsError
from cdc_sieve.worker.status import Status
from cdc_sieve.worker.tuning import free_old_rules

POLL_SECONDS: Final = 1


def log_warnings(rules: Rules) -> None:
    for warning in rules.warnings:
        log.warning("rules_warning", cause=warning.headline)


class Reloader:
    """The path is opened anew each time, which follows a ConfigMap's swapped symlink."""

    def __init__(self, settings: Settings, status: Status, use: Callable[[Sieve], None]) -> None:
        self._settings = settings
        self._status = status
        self._use = use
        self._requested = asyncio.Event()
        self.request = self._requested.set

    async def run(self) -> None:
        path = self._settings.rules_file
        tried: str | None = self._status.rules.text
        last = tried
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._requested.wait()
            text = tried if path is None else _read(path)
            if self._requested.is_set():
                self._requested.clear()
                tried = await self._reload(text, insist=True)
            elif text == last != tried:
                tried = await self._reload(text, insist=False)
            last = text

    async def _reload(self, text: str | None, insist: bool) -> str | None:
        """Returns the text that has now been judged."""
        try:
            # In a thread, as a long file would keep heartbeats and fetches waiting.
            rules = await asyncio.to_thread(self._settings.load_rules)
        except (RulesError, SettingsError) as error:
            self._status.reload_failed(str(error))
            log.error("rules_reload_failed", cause=str(error), note="the old rules stay in force")
            return text
        if rules.text != text and not insist:
            return self._status.rules.text  # It is being written again, so it may be half done.
        self._use(Sieve(rules, self._settings.mask_key_bytes()))
        self._status.reloaded(rules)
        free_old_rules()
        log.info(
            "rules_reloaded",
            note="a changed where or mask applies only to later events; "
            "changed code in functions needs a restart",
        )
        log_warnings(rules)
        return rules.text


def _read(path: Path) -> str | None:
    try:
        return read_text(path)
    except RulesError:
        return None

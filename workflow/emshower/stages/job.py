"""What a rule tells its stage."""

import functools
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from emshower.config import typed
from emshower.data.settings import Settings
from emshower.formats import store

T = TypeVar("T")

_START = time.monotonic()


@dataclass(frozen=True)
class Job:
    """Files by the names that the rule gives them, the rule's config sections, and its other parameters."""

    inputs: dict[str, list[Path]]
    outputs: dict[str, list[Path]]
    config: dict[str, Any]
    params: dict[str, Any]
    wildcards: dict[str, str]
    threads: int

    def input(self, name: str) -> Path:
        (path,) = self.inputs[name]
        return path

    def output(self, name: str) -> Path:
        (path,) = self.outputs[name]
        return path

    def section(self, name: str, cls: type[T]) -> T:
        return typed(cls, self.config[name])

    @property
    def settings(self) -> Settings:
        return settings_of(self.config)

    @functools.cached_property
    def provenance(self) -> store.Provenance:
        # The user's files have absolute paths, and may have been edited since anything was recorded in them.
        paths = [*map(Path, self.params.get("stamps", ())), *(path for each in self.inputs.values() for path in each)]
        checksums = {
            str(path): store.checksum(path) if path.is_absolute() else store.recorded_checksum(path)
            for path in dict.fromkeys(paths)
        }
        return store.Provenance(self.config, self.params["seed"], checksums)


def settings_of(config: dict[str, Any]) -> Settings:
    """The sections that a rule names. The others are None, so physics cannot use a setting that would rerun nothing."""
    return typed(Settings, dict.fromkeys(Settings._fields) | config)


def note(text: str) -> None:
    """Write a line to the job's log. On a terminal, `emshower run` shows the newest one as the job's progress."""
    print(f"[{time.monotonic() - _START:6.1f} s] {text}", flush=True)

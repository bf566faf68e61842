"""Variants of a run: the same samples under other settings, sharing every file whose settings agree."""

import itertools
import json
import re
from typing import Any

from emshower.config import Config, flattened, merged, schema, validate
from emshower.data.errors import InputError

MAIN = ""
# The steps in order, each with the config sections that first matter there.
STEPS = {
    "ingest": ("input", "limits", "films"),
    "align": ("align",),
    "neighbours": ("neighbours",),
    "chains": ("chains",),
    "features": (),
    "train_tracks": ("model", "seed"),
    "score": ("score",),
    "cluster": ("cluster",),
    "train_showers": ("refine",),
    "showers": ("showers", "start_from"),
}
_SECTIONS = [section for sections in STEPS.values() for section in sections]
MAX_VARIANTS = 500

Changes = dict[str, Any]


def scan_variants(scan: dict[str, list[Any]]) -> dict[str, Changes]:
    """Every combination of the scanned values, by name."""
    combinations = list(itertools.islice(itertools.product(*scan.values()), MAX_VARIANTS + 1)) if scan else []
    if len(combinations) > MAX_VARIANTS:
        raise InputError(f"config: scan has over {MAX_VARIANTS} combinations; scan fewer values")
    variants = (dict(zip(scan, values, strict=True)) for values in combinations)
    return {",".join(f"{key}={_text(value)}" for key, value in changes.items()): changes for changes in variants}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


class Variants:
    """Each variant is known by its folder: MAIN, or `variants/<name>/`."""

    def __init__(self, config: Config, same_start: dict[str, str]) -> None:
        """`same_start` maps a value of `start_from` to another that means the same for these samples."""
        self.config = config
        self.same_start = same_start
        self.changes: dict[str, Changes] = {}
        self._owners: dict[tuple[str, str], str] = {}
        self._first: dict[tuple[str, str], str] = {}
        self._register(MAIN, {}, config)

    def add(self, name: str, changes: Changes) -> str:
        """Check a variant and return its folder."""
        for key, _ in flattened(changes):
            if key.partition(".")[0] not in _SECTIONS:
                raise InputError(f"variant {name}: {key} cannot be varied; vary keys of {', '.join(_SECTIONS)}")
        config = merged(self.config, changes)
        validate(
            {key: value for key, value in config.items() if value != self.config.get(key)}, schema(), f"variant {name}"
        )
        stem = re.sub(r"[^\w.=+-]", "_", name)[:150]
        while self.changes.get(f"variants/{stem}/", changes) != changes:
            stem += "_"
        self._register(f"variants/{stem}/", changes, config)
        return f"variants/{stem}/"

    def _register(self, folder: str, changes: Changes, config: Config) -> None:
        self.changes[folder] = changes
        config = {**config, "start_from": self.same_start.get(config["start_from"], config["start_from"])}
        so_far: list[Any] = []
        for step, sections in STEPS.items():
            so_far += [config[section] for section in sections]
            self._owners[folder, step] = self._first.setdefault((step, json.dumps(so_far, sort_keys=True)), folder)

    def owner(self, variant: str, step: str) -> str:
        """The first variant whose settings agree with this one's up to `step`. It holds that step's files."""
        return self._owners[variant, step]

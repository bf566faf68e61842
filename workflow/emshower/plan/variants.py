"""Variants of a run: the same samples under other settings, each in a folder of its own."""

import itertools
import json
import re
from collections.abc import Mapping

from emshower import steps
from emshower.config import Changes, flattened
from emshower.data.errors import InputError
from emshower.settings import Settings

MAIN = ""  # the folder of the run's own settings
MAX_VARIANTS = 500
# A detector is more than a setting: it brings libraries and another model.
_VARIABLE = [section for section in (*steps.sections("showers"), "start_from") if section != "detector"]


def studies(settings: Settings) -> dict[str, Mapping[str, Changes]]:
    """Every comparison that the config defines, with the keys that each of its variants changes."""
    combinations = list(itertools.islice(itertools.product(*settings.scan.values()), MAX_VARIANTS + 1))
    if len(combinations) > MAX_VARIANTS:
        raise InputError(f"config: scan has over {MAX_VARIANTS} combinations; scan fewer values")
    scanned = [dict(zip(settings.scan, values, strict=True)) for values in combinations if values]
    known = "known" if "origins" in (settings.studies or ()) else "given"
    return {
        **settings.comparisons,
        "origins": {"known_origins": {"start_from": known}, "unknown_origins": {"start_from": "none"}},
        "scan": {",".join(f"{key}={_text(value)}" for key, value in each.items()): each for each in scanned},
    }


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def add_variant(variants: dict[str, Changes], name: str, changes: Changes) -> str:
    """Enter a variant in `variants`, and return its folder there."""
    for key, _ in flattened(changes):
        if key.partition(".")[0] not in _VARIABLE:
            raise InputError(f"variant {name}: {key} cannot be varied; vary keys of {', '.join(_VARIABLE)}")
    stem = re.sub(r"[^\w.=+-]", "_", name)[:150]
    while variants.setdefault(f"variants/{stem}/", changes) != changes:
        stem += "_"
    return f"variants/{stem}/"

"""The JSON and CSV files that stages write."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from emshower.formats.export.shower_table import write_shower_table
from emshower.formats.store import atomic
from emshower.stages.job import Job


def write_json(job: Job, name: str, content: Mapping[str, Any]) -> None:
    """Write the output called `name`: `content`, and what it was made from."""
    with atomic(job.output(name)) as partial:
        partial.write_text(json.dumps({**content, **job.provenance.record()}, indent=1, allow_nan=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes()))


def write_rows(path: Path, rows: Sequence[Mapping[str, Any]], first: Sequence[str] = ()) -> None:
    """A CSV file with a column for every key that any row has, after those in `first`."""
    names = dict.fromkeys([*first, *(name for row in rows for name in row)])
    write_shower_table(path, {name: [row.get(name) for row in rows] for name in names})

"""What a rule tells its stage, and going through a sample's bricks. A file in work/ holds `bricks/0` and so on."""

import contextlib
import functools
import json
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from emshower import config
from emshower.data.errors import InputError
from emshower.data.placement import Placement
from emshower.data.tracks import Truth
from emshower.formats import store
from emshower.formats.export.shower_table import write_shower_table
from emshower.settings import Settings
from emshower.steps import TYPES, Products

T = TypeVar("T")

_START = time.monotonic()


@dataclass(frozen=True)
class Job:
    folder: Path
    inputs: dict[str, list[Path]]
    outputs: dict[str, list[Path]]
    config: dict[str, Any]  # the keys that the rule names
    wildcards: dict[str, str]
    stamps: dict[str, Any]  # by path, for the user's files that the job reads
    threads: int
    seed: int | None

    def input(self, name: str) -> Path:
        (path,) = self.inputs[name]
        return path

    def output(self, name: str) -> Path:
        (path,) = self.outputs[name]
        return path

    @functools.cached_property
    def settings(self) -> Settings:
        return config.from_excerpt(self.config, Settings)

    @functools.cached_property
    def provenance(self) -> store.Provenance:
        # The user's files may have been edited since anything was recorded in them.
        checksums = {path: store.checksum(path) for path in self.stamps}
        for path in (path for paths in self.inputs.values() for path in paths if str(path) not in self.stamps):
            name = path.relative_to(self.folder) if path.is_relative_to(self.folder) else path
            checksums[str(name)] = store.recorded_checksum(path)
        return store.Provenance(self.config, self.seed, checksums)

    def save(self, name: str, kind: str, value: Any) -> None:
        store.save(self.output(name), kind, value, self.provenance)

    def write_json(self, name: str, kind: str, content: Mapping[str, Any]) -> None:
        with store.atomic(self.output(name)) as partial:
            whole = {**content, **self.provenance.record(kind)}
            partial.write_text(json.dumps(whole, indent=1, allow_nan=False) + "\n")

    def write_rows(self, name: str, rows: Sequence[Mapping[str, Any]], first: Sequence[str] = ()) -> None:
        """A CSV file with a column for every key that any row has, after those in `first`."""
        keys = dict.fromkeys([*first, *(key for row in rows for key in row)])
        write_shower_table(self.output(name), {key: [row.get(key) for row in rows] for key in keys})

    @contextlib.contextmanager
    def bricks(self, prefix: str = "", sample: int = 0) -> Iterator["Bricks"]:
        """The bricks of one sample, from every input that is named after a product, with `prefix` before it."""
        names = [name for name in (*TYPES, "truth") if self.inputs.get(prefix + name)]
        with contextlib.ExitStack() as opened:
            files = {
                name: opened.enter_context(store.Reader(self.inputs[prefix + name][sample], name))
                for name in names
                if not name.endswith("_model")
            }
            models = {name: store.load(self.input(name), name, TYPES[name]) for name in names if name not in files}
            yield Bricks(self.settings, files, models)

    def in_turn(self, work: Callable[[int], T], count: int) -> Iterator[T]:
        """`work` of each brick, in order. Many bricks get a thread each, which keeps cores busier than sharing one."""
        from emshower.physics.compute import kernels

        if self.threads == 1 or count < 2 * self.threads:
            for index in range(count):
                note(f"brick {index + 1} of {count}")
                yield work(index)
            return
        kernels.set_threads(1)
        with ThreadPoolExecutor(self.threads) as pool:
            yield work(0)  # alone, since numba sets itself up in its first call
            ahead: deque[Future[T]] = deque(pool.submit(work, 1 + index) for index in range(self.threads))
            for index in range(1, count):
                note(f"brick {index + 1} of {count}")
                if index + self.threads < count:
                    ahead.append(pool.submit(work, index + self.threads))
                yield ahead.popleft().result()
        kernels.set_threads(self.threads)

    def make(self) -> None:
        """Write the products that the outputs are named after. A brick that a step refuses is left out."""
        with self.bricks() as bricks, contextlib.ExitStack() as opened:
            writers = {
                name: opened.enter_context(store.create(self.output(name), name, self.provenance))
                for name in self.outputs
            }
            refusals = []
            for index, made in enumerate(self.in_turn(functools.partial(bricks.attempt, self.outputs), len(bricks))):
                if isinstance(made, InputError):
                    refusals.append(made)
                    note(f"left out: {made}")
                for name, writer in writers.items():
                    writer.put(
                        f"bricks/{index}",
                        {"refusal": str(made)} if isinstance(made, InputError) else {name: made[name]},
                    )
            if len(refusals) == len(bricks):
                raise refusals[0]


@dataclass(frozen=True)
class Bricks:
    settings: Settings
    files: dict[str, store.Reader]
    models: dict[str, Any]

    def __len__(self) -> int:
        return len(next(iter(self.files.values())))

    def __getitem__(self, index: int) -> Products:
        stored = {name: file.brick(index, name, TYPES.get(name, Truth)) for name, file in self.files.items()}
        return Products(self.settings, **stored, **self.models)

    def placement(self, index: int) -> Placement:
        return (self.files.get("stack") or self.files["truth"]).brick(index, "placement", Placement)

    def refusal(self, index: int) -> str:
        """Why an earlier step left the brick out; empty if none did."""
        return next(filter(None, (file.brick(index, "refusal", str) for file in self.files.values())), "")

    def attempt(self, products: Iterable[str], index: int, **given: Any) -> dict[str, Any] | InputError:
        """The brick's products, or the InputError that says why it has none."""
        if reason := self.refusal(index):
            return InputError(reason)
        brick = self[index]
        brick.update(given)
        try:
            return {name: brick[name] for name in products}
        except InputError as refusal:
            return refusal


def note(text: str) -> None:
    """Write a line to the job's log. On a terminal, `emshower run` shows the newest one as the job's progress."""
    print(f"[{time.monotonic() - _START:6.1f} s] {text}", flush=True)

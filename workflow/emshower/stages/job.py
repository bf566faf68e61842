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
from emshower.data.models import Trained
from emshower.data.placement import Placement
from emshower.data.tracks import Truth
from emshower.formats import store
from emshower.formats.export.shower_table import write_shower_table
from emshower.model import read_more
from emshower.plan.journal import time_left
from emshower.settings import Settings
from emshower.steps import TYPES, Products

T = TypeVar("T")

STORED = ("stack", "truth", "alignment", "chains", "features", "scores", "cores")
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
        converted = [
            {"detector.library": str(path.resolve())}
            for path in self.inputs.get("library", ())
            if "detector" in self.config
        ]
        return config.from_excerpt(config.merged(self.config, *converted), Settings)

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
        names = [name for name in (*STORED, "track_model", "shower_model") if self.inputs.get(prefix + name)]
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

    def make(self, final: bool = True) -> None:
        """Write the products that the outputs are named after. A brick that a step refuses is left out.

        A refusal that is not `final` fails no job, since a further model may yet suit the brick.
        """
        with self.bricks() as bricks, contextlib.ExitStack() as opened:
            writers = {
                name: opened.enter_context(store.create(self.output(name), name, self.provenance))
                for name in self.outputs
            }
            refusals = []
            for index, made in enumerate(
                self.in_turn(
                    functools.partial(bricks.attempt, lambda brick: {name: brick[name] for name in self.outputs}),
                    len(bricks),
                )
            ):
                if isinstance(made, InputError):
                    refusals.append(made)
                    note(f"left out: {made}")
                for name, writer in writers.items():
                    writer.put(
                        f"bricks/{index}",
                        {"refusal": str(made)} if isinstance(made, InputError) else {name: made[name]},
                    )
            if final and len(refusals) == len(bricks):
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

    def refusal(self, index: int, final: bool = False) -> str:
        """Why an earlier step left the brick out; empty if none did. That of the first model is not `final`."""
        files = (file for name, file in self.files.items() if not (final and name in ("scores", "cores")))
        return next(filter(None, (file.brick(index, "refusal", str) for file in files)), "")

    def attempt(self, work: Callable[[Products], T], index: int, final: bool = False) -> T | InputError:
        """`work` of a brick, or the InputError that says why it cannot be done."""
        try:
            return InputError(reason) if (reason := self.refusal(index, final)) else work(self[index])
        except InputError as refusal:
            return refusal

    def every_model(self, more: list[Path]) -> list[Trained]:
        return [Trained(self.models["track_model"], self.models["shower_model"]), *read_more(more)]


def note(text: str) -> None:
    """Write a line to the job's log. On a terminal, `emshower run` shows the newest one as the job's progress."""
    print(f"[{time.monotonic() - _START:6.1f} s] {text}", flush=True)


class Progress:
    """Notes on long work, with the time that is left of it."""

    def __init__(self, total: int | None) -> None:
        self.total, self.begun = total, time.monotonic()

    def show(self, done: int, text: str) -> None:
        left = time_left(time.monotonic() - self.begun, done, self.total) if self.total else ""
        note(", ".join(filter(None, [text, left])))

    def through(self, parts: Iterable[T], done: Callable[[T], int], what: str) -> Iterator[T]:
        """The same parts, with a note before each."""
        for part in parts:
            self.show(done(part), f"{done(part):,} {what}")
            yield part

"""Reading a finished run's output folder for its report."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emshower.data.alignment import Alignment
from emshower.data.arrays import I32, I64
from emshower.data.errors import InputError
from emshower.data.models import Trained
from emshower.data.placement import Placement
from emshower.data.results import Reconstruction, Showers
from emshower.data.stack import Stack
from emshower.formats import store
from emshower.formats.reco import read_correction, read_reco, read_rows
from emshower.formats.tables.table import joined_chunks
from emshower.model import read_first
from emshower.plots.bricks import BrickView
from emshower.plots.description import Frame
from emshower.report.closing import SUMMARY
from emshower.report.sampling import brick_view


class Part(NamedTuple):
    """Tracks to draw, with their rows in the input and their true showers."""

    stack: Stack
    alignment: Alignment
    rows: slice | I64
    truth: I32 | None


class RunFolder:
    """A brick's `place` is its row in `bricks`, counted over all samples."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not (path / SUMMARY).is_file():
            raise InputError(f"{path}: holds no finished run; give the folder that `emshower run --out` wrote")
        self.summary = store.read_json(path / SUMMARY, "summary")
        self.bricks: list[dict[str, Any]] = self.summary["bricks"]
        self.first_place: dict[str, int] = {}
        for place, brick in enumerate(self.bricks):
            self.first_place.setdefault(brick["sample"], place)
        self._results = functools.cache(
            lambda sample: read_reco(self.file("reco", sample), "showers", "films", "bricks")
        )

    def file(self, name: str, sample: str = "") -> Path:
        return self.path / self.summary["files"][name].format(sample=sample)

    def work(self, sample: str, name: str) -> store.Reader:
        path = self.file(name, sample)
        if not path.is_file():
            raise InputError(f"{path} has been cleared, and the display needs it; repeat the run with `-- --forceall`")
        return store.Reader(path)

    def title(self, place: int) -> str:
        brick = self.bricks[place]
        return f"{brick['sample']}, brick {brick['brick']}"

    @functools.cached_property
    def tables(self) -> tuple[Frame, Frame]:
        """Every shower and every film, with its brick's `place`."""
        all_showers, all_films = [], []
        for number, (sample, first) in enumerate(self.first_place.items()):
            showers, films, bricks = self._results(sample)
            places, count = first + np.arange(len(bricks["brick"])), len(showers["x"])
            own = {"place": places.repeat(bricks["showers"]), "sample": np.full(count, number)}
            all_showers.append({**showers, **own, "shower": np.arange(count)})
            index = np.cumsum(films["film"] == 0) - 1
            all_films.append({**films, "place": places[index], "density": _film_density(films, bricks, index)})
        return Frame(joined_chunks(all_showers)), Frame(joined_chunks(all_films))

    def find(self, sample: str | None, brick: int | None, shower: int | None) -> int:
        """The place of the brick that a user means: by default the first that was reconstructed."""
        if not self.bricks:
            raise InputError(f"{self.path}: this run has no bricks; its calorimeter events are in report.html")
        if sample is None and len(self.first_place) > 1 and (brick, shower) != (None, None):
            raise InputError(f"{self.path}: name the sample too, one of {_some(list(self.first_place))}")
        sample = next(iter(self.first_place)) if sample is None else sample
        if sample not in self.first_place:
            raise InputError(
                f"{self.path}: no sample {sample!r} was reconstructed; choose from {_some([*self.first_place])}"
            )
        places = [place for place, each in enumerate(self.bricks) if each["sample"] == sample]
        if shower is not None:
            ends = np.cumsum([self.bricks[place]["showers"] for place in places])
            if not 0 <= shower < ends[-1]:
                raise InputError(f"{sample} has {ends[-1]} showers, numbered from 0; see showers.csv")
            places = [places[np.searchsorted(ends, shower, "right")]]
        numbers = [self.bricks[place]["brick"] for place in places]
        if brick is not None and brick not in numbers:
            holding = "" if shower is None else f" with shower {shower}"
            raise InputError(f"{sample} has no brick {brick}{holding}; choose from {_some(numbers)}")
        for place, number in zip(places, numbers, strict=True):
            if brick in (None, number) and not self.bricks[place]["refused"]:
                return place
        raise InputError(f"{sample}, brick {brick} was not reconstructed; summary.txt says why")

    def part(self, place: int) -> Part:
        """A brick as `ingest` left it: whole, or the sample window of one in tiles."""
        sample = self.bricks[place]["sample"]
        index = place - self.first_place[sample]
        with self.work(sample, "stack") as stacks, self.work(sample, "truth") as truths:
            stack, rows = stacks.brick(index, "stack", Stack), stacks.brick(index, "placement", Placement).rows
            truth = truths.get(f"bricks/{index}/truth/shower", np.ndarray)
        return Part(stack, read_correction(self.file("reco", sample), index), rows, truth)

    def view(
        self, place: int, most_tracks: int, most_showers: int, focus: int | None = None, part: Part | None = None
    ) -> BrickView:
        sample = self.bricks[place]["sample"]
        index = place - self.first_place[sample]
        (showers, _, bricks), (stack, alignment, rows, truth) = self._results(sample), part or self.part(place)
        with store.Reader(self.file("reco", sample)) as reader:
            tracks = read_rows(reader, rows)
        fitted = Showers(*(showers[name] for name in Showers._fields))
        result = Reconstruction(tracks["score"], tracks["shower"], fitted)
        numbers = bricks["showers"][:index].sum() + np.arange(bricks["showers"][index])
        if stack.rows < bricks["tracks"][index]:  # a window of a brick in tiles
            numbers = np.setdiff1d(result.shower, [-1]).astype(np.int64)
        most_energetic = np.sort(numbers[np.argsort(-fitted.energy[numbers], kind="stable")[:most_showers]])
        numbers = most_energetic if focus is None else np.array([focus])
        view = brick_view(self.title(place), stack, alignment, result, truth, numbers, most_tracks, focus)
        return view._replace(sample=sample, brick=self.bricks[place]["brick"])

    def models(self, most: int) -> dict[str, Trained]:
        """The first `most` models that the run uses, by their folders."""
        folders: dict[Path, None] = {}
        for sample in self.first_place:
            with store.Reader(self.file("reco", sample)) as reader:
                folders |= {Path(name).parent: None for name in reader.provenance.inputs if name.startswith("model/")}
        return {f"{folder}/": read_first(self.path / folder) for folder in list(folders)[:most]}


def _film_density(films: dict[str, Any], bricks: dict[str, Any], index: np.ndarray) -> np.ndarray:
    """Tracks per mm^2 in each film: the brick's density, shared among its scanned films by their tracks."""
    mean = np.bincount(index, films["tracks"] * films["scanned"]) / np.maximum(bricks["films"], 1)
    return films["tracks"] * (bricks["density"] / np.maximum(mean, 1))[index]


def _some(names: list[Any]) -> str:
    return ", ".join(map(str, names[:8])) + (f" and {len(names) - 8} more" if len(names) > 8 else "")

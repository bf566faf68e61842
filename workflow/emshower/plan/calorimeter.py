"""The files that calorimeter rules read besides the workflow's own."""

from pathlib import Path
from typing import NamedTuple

from emshower.config import RESOURCES, Config
from emshower.data.errors import InputError


class CalorimeterFiles(NamedTuple):
    library: Path
    model: Path
    metric: list[Path]  # the user's own, if any


def calorimeter_files(config: Config, start: Path) -> CalorimeterFiles:
    """A name is a bundled file's, or else a path that begins at `start`."""
    section = config["calorimeter"]

    def found(key: str, name: str) -> Path:
        path = RESOURCES / name if (RESOURCES / name).is_file() else start / Path(name).expanduser()
        if not path.is_file():
            raise InputError(f"{path}: no such file; correct calorimeter.{key}")
        return path.resolve()

    file = section["tree"]["metric"].rpartition(":")[0]
    metric = [found("tree.metric", file)] if file else []
    return CalorimeterFiles(found("library", section["library"]), found("model", section["model"]), metric)

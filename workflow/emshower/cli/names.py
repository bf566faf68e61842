"""Sample names from file names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

_LONGEST = 200  # bytes; a file's name may have 255


def sample_names(paths: Sequence[Path], prefix: str = "", taken: Iterable[str] = ()) -> list[str]:
    """Each file's stem. Equal stems are told apart by their folders' names, or else by their endings."""
    names = [prefix + _stem(path) for path in paths]
    reserved = {name.casefold() for name in taken}
    groups: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        groups.setdefault(name.casefold(), []).append(index)
    for members in groups.values():
        folders = Counter(paths[index].parent for index in members)
        depth = next(d for d in range(1000) if len({_tail(folder, d) for folder in folders}) == len(folders))
        for index in members:
            path = paths[index]
            own = path.name.replace(".", "_") if folders[path.parent] > 1 else _stem(path)
            names[index] = prefix + "_".join([*_tail(path.parent, depth), own])
    # A name that needed no help keeps it, whatever the others have become.
    for index in sorted(range(len(paths)), key=lambda index: names[index] != prefix + _stem(paths[index])):
        name = (
            re.sub(r"[/{}<>\n\r]", "_", names[index])
            .encode(errors="replace")[-_LONGEST:]
            .decode(errors="ignore")
            .strip()
        )
        while name.casefold() in reserved or not name.strip(". \t"):
            name += "_"
        reserved.add(name.casefold())
        names[index] = name
    return names


def _stem(path: Path) -> str:
    return path.name if path.is_dir() else Path(path.name.removesuffix(".gz") or path.name).stem


def _tail(folder: Path, depth: int) -> tuple[str, ...]:
    return folder.parts[1:][-depth:] if depth else ()

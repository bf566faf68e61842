"""ROOT trees and RNTuples, through uproot."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from emshower.data.errors import InputError
from emshower.formats.files import check_rows, readable
from emshower.formats.tables.table import Columns, Table, Wanted, as_numbers, check_size, listing


@contextmanager
def open_root(path: Path) -> Iterator[Any]:
    # Given a name rather than a stream, uproot would take a colon in it for an address or an object's name.
    with readable(path, "ROOT"), path.open("rb") as stream:
        import uproot

        with uproot.open(stream, array_cache=None) as file:
            if path.stat().st_size < file.file.fEND:
                raise InputError(f"{path}: is truncated: it should have {file.file.fEND:,} bytes; copy it again")
            yield file


def choose_tree(path: Path, file: Any, key: str | None, usual: tuple[str, ...] = ()) -> Any:
    """The tree called `key`, or else the first with a `usual` name, or else the only one."""
    names = list(dict.fromkeys(file.keys(filter_classname=["TTree", "TNtuple*", "*RNTuple"], cycle=False)))
    if not names:
        raise InputError(f"{path}: holds no tree, only {listing(file.keys(cycle=False))}; give a file of tracks")
    for name in (key, *usual):
        if name in names:
            return file[name]
    if key is not None or len(names) > 1:
        raise InputError(f"{path}: holds the trees {listing(names)}; set input.table to one of them")
    return file[names[0]]


class _Member(NamedTuple):
    """One field of a branch that holds whole objects."""

    branch: Any
    field: str

    def array(self, **entries: int) -> Any:
        return self.branch.array(**entries)[self.field]


def branches(tree: Any) -> dict[str, Any]:
    """Every branch by its own name, however it is nested."""
    found = {name.rpartition("/")[2]: tree[name] for name in tree.keys()}  # noqa: SIM118
    if "s.eScanID" in found:  # where FEDRA's linked tracks have their plate numbers
        found.setdefault("s.eScanID.ePlate", _Member(found["s.eScanID"], "ePlate"))
    return found


def batches(path: Path, tree: Any, names: list[str], max_rows: int) -> Iterator[dict[str, Any]]:
    """The named branches as awkward arrays, some entries at a time. Rows are the values of the first branch."""
    import awkward as ak

    found = branches(tree)
    if missing := [name for name in names if name not in found]:
        raise InputError(f"{path}: the tree {tree.name!r} lacks {listing(missing)}; write it with split branches")
    check_rows(path, tree.num_entries, max_rows)
    start, step, rows = 0, 256, 0
    while start < tree.num_entries:
        batch = {name: found[name].array(entry_start=start, entry_stop=start + step) for name in names}
        size = int(ak.count(batch[names[0]], axis=None))
        rows += size
        check_rows(path, rows, max_rows)
        yield batch
        start += step
        step *= 8 if size < 1 << 18 else 1


def tree_table(path: Path, tree: Any, max_rows: int) -> Table:
    """One row for each value of the jagged branches; a branch with one value per entry is repeated to match."""
    import awkward as ak

    def chunks(wanted: Wanted) -> Iterator[Columns]:
        rows = 0
        for batch in batches(path, tree, list(wanted), max_rows):
            columns = {
                name: as_numbers(str(path), name, ak.to_numpy(ak.ravel(values)), wanted[name])
                for name, values in zip(batch, ak.broadcast_arrays(*batch.values()), strict=True)
            }
            rows += len(next(iter(columns.values())))
            yield columns
        check_size(str(path), rows, max_rows)

    return Table(str(path), "ROOT", list(branches(tree)), chunks)

"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path

from emshower.formats.files import readable
from emshower.formats.tables.table import SLAB_ROWS, Columns, Table, Wanted, as_numbers, check_size


def open_parquet(path: Path, max_rows: int) -> Table:
    with readable(path, "Parquet"), path.open("rb") as stream:
        import pyarrow.parquet as pq

        metadata = pq.read_metadata(stream)
    check_size(str(path), metadata.num_rows, max_rows)

    def chunks(wanted: Wanted) -> Iterator[Columns]:
        with readable(path, "Parquet"), path.open("rb") as stream:
            file = pq.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20)
            for batch in file.iter_batches(SLAB_ROWS, columns=list(wanted)):
                yield {
                    name: as_numbers(str(path), name, batch[name].to_numpy(zero_copy_only=False), dtype)
                    for name, dtype in wanted.items()
                }

    names = metadata.schema.to_arrow_schema().names
    return Table(str(path), "Parquet", names, chunks, row_count=lambda _: metadata.num_rows)

"""Parquet files."""

from pathlib import Path

import numpy as np

from emshower.formats.files import readable
from emshower.formats.tables.table import Columns, Table, Wanted, as_numbers, check_size


def open_parquet(path: Path, max_rows: int) -> Table:
    with readable(path, "Parquet"), path.open("rb") as stream:
        import pyarrow.parquet as pq

        metadata = pq.read_metadata(stream)
    check_size(str(path), metadata.num_rows, max_rows)

    def read(wanted: Wanted) -> Columns:
        columns = {name: np.empty(metadata.num_rows, dtype) for name, dtype in wanted.items()}
        start = 0
        with readable(path, "Parquet"), path.open("rb") as stream:
            for batch in pq.ParquetFile(stream, pre_buffer=False).iter_batches(1 << 18, columns=list(wanted)):
                for name, dtype in wanted.items():
                    values = batch[name].to_numpy(zero_copy_only=False)
                    columns[name][start : start + len(batch)] = as_numbers(str(path), name, values, dtype)
                start += len(batch)
        return columns

    return Table(str(path), "Parquet", metadata.schema.to_arrow_schema().names, read)

"""How a text table is laid out, judged from its first lines."""

import csv
import re
from statistics import median_high
from typing import NamedTuple

from emshower.data.errors import InputError
from emshower.formats.tables.table import UNITS

SPACES = " "
_NUMBER = re.compile(r"[-+\u2212]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_UNIT = re.compile(rf"[(\[]?({UNITS}|-|1|)[)\]]?", re.IGNORECASE)


class Dialect(NamedTuple):
    separator: str
    decimal: str
    names: list[str]
    headed: bool
    skip: int  # lines above the data


def fields(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == SPACES else line.rstrip("\r\n")
    return [field.strip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _numbers(line: str, separator: str) -> list[str]:
    if line.lstrip().startswith("#"):
        return []
    return [field for field in fields(line, separator) if _NUMBER.fullmatch(field)]


def _separator(lines: list[str]) -> str:
    """The one that yields most numbers. Spaces must win clearly, since they also occur within cells."""
    return max("\t;,|" + SPACES, key=lambda s: sum(len(_numbers(line, s)) for line in lines) / (1 + (s == SPACES) / 2))


def _filled(row: list[str]) -> list[str]:
    """The row without empty cells at its end."""
    return row[: max((column + 1 for column, cell in enumerate(row) if cell), default=0)]


def _is_units(row: list[str]) -> bool:
    return any(map(_bare_unit, row)) and all(_UNIT.fullmatch(cell) for cell in row)


def _bare_unit(cell: str) -> str:
    return cell.strip("()[]-1")


def _header(above: list[list[str]], width: int, least: int | None) -> tuple[list[str], int] | None:
    """The names, and the number of lines down to them or to a row of units beneath them.

    They are the last row as wide as the data, or failing that the last with `least` cells.
    """
    rows = [(number, _filled(row)) for number, row in enumerate(above) if not _is_units(row)]
    fitting = [(number, row) for number, row in rows if len(row) == width and 2 * sum(map(bool, row)) > width]
    fitting = fitting or [(number, row) for number, row in rows if least and sum(map(bool, row)) >= least]
    if not fitting:
        return None
    number, names = fitting[-1]
    if number + 1 == len(above) or not _is_units(above[number + 1]):
        return names, number + 1
    units = [*map(_bare_unit, above[number + 1]), *[""] * len(names)]
    return [f"{name} [{unit}]" if unit else name for name, unit in zip(names, units, strict=False)], number + 2


def find_dialect(source: str, lines: list[str]) -> Dialect:
    separator = _separator(lines)
    numbers = [_numbers(line, separator) for line in lines]
    usual = median_high([len(row) for row in numbers if row] or [0])
    if usual < 2:
        raise InputError(
            f"{source}: no rows of numbers in its first {len(lines)} line(s), so it is empty or not a table; "
            "give columns separated by commas, semicolons, tabs or spaces"
        )
    first = next(number for number, row in enumerate(numbers) if 2 * len(row) > usual)
    marks = "".join(field for row in numbers[first:] for field in row)
    decimal = "," if marks.count(",") > marks.count(".") else "."
    width = median_high(
        len(_filled(fields(line, separator))) for line, row in zip(lines, numbers, strict=True) if 2 * len(row) > usual
    )
    above = [fields(line.lstrip("# "), separator) for line in lines[:first]]
    # Where spaces separate, any title would pass for too few names.
    header = _header(above, width, None if separator == SPACES else max(usual // 2, 2))
    if header is None:
        return Dialect(separator, decimal, [f"col{n + 1}" for n in range(width)], False, first)
    names, skip = header
    if width > len(names):
        raise InputError(
            f"{source}, line {first + 1}: {width} values under {len(names)} column names; name every column, "
            "and separate with semicolons if numbers have decimal commas"
        )
    return Dialect(separator, decimal, names, True, skip)

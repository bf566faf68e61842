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


def _header(above: list[list[str]], least: int) -> tuple[list[str], int] | None:
    """The names, and the number of lines down to them or to a row of units beneath them."""
    units: list[str] = []
    end = 0
    for number in reversed(range(len(above))):
        row = above[number]
        if any(row) and all(_UNIT.fullmatch(cell) for cell in row):
            units, end = [cell.strip("()[]-1") for cell in row], number + 1
        elif sum(map(bool, row)) >= least:
            units += [""] * len(row)
            names = [f"{name} [{unit}]" if unit else name for name, unit in zip(row, units, strict=False)]
            return names, end or number + 1
    return None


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
    row = fields(lines[first], separator)
    above = [fields(line.lstrip("# "), separator) for line in lines[:first]]
    header = _header(above, max(usual // 2, 2))
    # A title in a file separated by spaces can pass for names, but seldom for the right number of them.
    if header is None or (separator == SPACES and len(header[0]) != len(row)):
        width = len(row) - (not row[-1])
        return Dialect(separator, decimal, [f"col{n + 1}" for n in range(width)], False, first)
    names, skip = header
    while not names[-1]:
        names.pop()
    if any(row[len(names) :]):
        raise InputError(
            f"{source}, line {first + 1}: {len(row)} values under {len(names)} column names; name every column, "
            "and separate with semicolons if numbers have decimal commas"
        )
    return Dialect(separator, decimal, names, True, skip)

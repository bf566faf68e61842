"""The one error that users are meant to read."""

import re
from typing import Any


class InputError(ValueError):
    """Bad input or settings. The message is one line that names the place, the cause and the remedy."""


def in_input(error: InputError, rows: Any) -> InputError:
    """An error that names a track, counting from 1 among some `rows` of the input, with the input's count instead."""
    return InputError(re.sub(r"\b(?<=track )\d+", lambda number: str(rows[int(number[0]) - 1] + 1), str(error)))

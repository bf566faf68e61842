"""The ranges and units that config keys are declared with."""

from typing import Annotated, Literal, dataclass_transform

from msgspec import Meta, Struct

UM, MM, GEV, RAD, SLOPE, NS, MB, PER_MM2, G_PER_CM3, CELLS = (
    Meta(extra_json_schema={"unit": unit})
    for unit in ("µm", "mm", "GeV", "rad", "slope", "ns", "MB", "1/mm²", "g/cm³", "cells")
)
Positive = Annotated[float, Meta(gt=0)]
NotNegative = Annotated[float, Meta(ge=0)]
Share = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=1)]
CountOrZero = Annotated[int, Meta(ge=0)]
Films = Annotated[int, Meta(ge=2, le=1000)]
Names = Annotated[tuple[str, ...], Meta(min_length=1)]
Auto = Literal["auto"]


@dataclass_transform(frozen_default=True)  # msgspec hands `frozen` down to subclasses, and this tells mypy
class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A group of keys. The text below each is its meaning in the schema and on the reference page."""

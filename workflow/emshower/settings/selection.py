"""Which of a scan's base tracks a file lists."""

from typing import Annotated

from emshower.settings.types import SLOPE, UM, Auto, Count, Positive, Section


class SelectionSettings(Section):
    """State here how your file's tracks were selected, and the library's showers are selected alike. No track of the
    file is cut. docs/data.md has examples."""

    min_segments: Count = 1
    "It lists only the base tracks of linked tracks that have at least this many."
    tolerance: Annotated[Positive, SLOPE] | Auto = "auto"
    "How closely they were linked: the kink and the offset over half a pitch, in quadrature. `auto` measures it."
    max_slope: Annotated[Positive, SLOPE] | None = None
    "It lists no steeper track."
    cone: Annotated[Positive, SLOPE] | None = None
    "It lists only showers' cores: the tracks within this cone around the axis, from the start."
    radius: Annotated[Positive, UM] | None = None
    "It lists only the tracks within this distance of a shower's axis."
    max_angle: Annotated[Positive, SLOPE] | None = None
    "It lists only the tracks whose slope differs from that of a shower's axis by less."
    check: bool = True
    "Withhold the energies of a brick that shows another selection than this one."

    def of_cores(self) -> bool:
        return bool(self.cone or self.radius or self.max_angle)

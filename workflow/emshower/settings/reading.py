"""How track files are read, and what is refused."""

from typing import Annotated, Literal

from msgspec import Meta

from emshower.settings.types import GEV, PER_MM2, SLOPE, UM, Auto, NotNegative, Positive, Section

Region = tuple[float, float, float, float]


class ColumnSettings(Section):
    """Your table's name for each column, or null to look for the usual names. In a table without a header the names
    are col1, col2 and so on. `none` ignores an optional column."""

    x: str | None = None
    "The x position, in `input.length_unit`."
    y: str | None = None
    "The y position."
    z: str | None = None
    "The position along the beam."
    tx: str | None = None
    "The direction in the xz plane, in `input.slope_unit`."
    ty: str | None = None
    "The direction in the yz plane."
    chi2: str | None = None
    "Optional: each base track's fit quality."
    brick: str | None = None
    "Optional: brick numbers, for files with many bricks."
    plate: str | None = None
    "Optional: plate numbers. A table that has them needs no z."
    id: str | None = None
    "Optional: each base track's own name, which the exports carry."
    shower: str | None = None
    "Optional: true shower ids; a negative or empty id is background. `none` ignores the truth of any format."
    signal: str | None = None
    "Optional: 1 for a true shower track and 0 for background."


class FedraSettings(Section):
    """FEDRA brick folders."""

    cut: str = "s.eW>13 && eCHI2P<2.5 && eN1<=1 && eN2<=1 && s1.eFlag>=0 && s2.eFlag>=0"
    "The couples to keep, written as a ROOT cut. An empty string keeps all."
    alignment: Literal["auto", "set", "aff"] = "auto"
    "Films' positions from `set` (set.root), `aff` (AFF/*.aff.par), or `auto`: the newer of the two."
    version: Annotated[str, Meta(pattern=r"^v[0-9]+\.[0-9]+$")] | None = None
    "One scan version or cell, as in `v5.7` for b000021.0.5.7.set.root and any 21.57.5.7.cp.root. `null` reads all."


class CbmsimSettings(Section):
    """sndsw and FairShip simulation files."""

    min_momentum: Annotated[NotNegative, GEV] = 0.03
    "Softer particles leave no base track."
    max_slope: Annotated[Positive, SLOPE] = 1
    "Steeper particles leave no base track."
    min_shower_energy: Annotated[NotNegative, GEV] = 0.5
    "A cascade begun by a softer electron or photon counts as background in the truth."


class InputSettings(Section):
    """How track files are read. docs/data.md describes the formats."""

    columns: ColumnSettings = ColumnSettings()
    length_unit: Literal["nm", "um", "mm", "cm", "m"] = "um"
    "Unit of a table's x, y and z. A unit in a column's name, as in `x [mm]`, comes first."
    slope_unit: Literal["slope", "rad", "mrad", "deg"] = "slope"
    "`slope` for dx/dz and dy/dz, or the unit in which a table gives the two projected angles."
    plates: str | None = None
    "Path of a table with the columns `plate` and `z`, for tracks that have a plate number and no z."
    pitch: Annotated[float, UM] | Auto = "auto"
    "Without that table, such a track's z is this times its plate number. `auto` is the detector's pitch."
    beam: Literal["+z", "-z"] = "+z"
    "The way that the beam runs, and the showers with it. Results are in the input's frame either way."
    table: str | None = None
    "The ROOT tree or the HDF5 group or key to read, where a file holds several."
    fedra: FedraSettings = FedraSettings()
    cbmsim: CbmsimSettings = CbmsimSettings()


class LimitSettings(Section):
    """Input beyond these is refused."""

    rows: Annotated[int, Meta(ge=1, le=10**11)] = 10**11
    "Rows in one file. One that is not reconstructed in tiles can have 2,147,483,647 at most."
    films: Annotated[int, Meta(ge=1, le=30_000)] = 1000
    "Films in one brick, lost ones included."
    local_density: Annotated[float, Meta(ge=100), PER_MM2] = 200_000
    "Base tracks in any 0.1 x 0.1 mm square of one film."


class TileSettings(Section):
    """A large brick is reconstructed in tiles. docs/tiles.md says how, and which files."""

    tracks: Annotated[int, Meta(ge=1000, le=500_000_000)] = 11_000_000
    "The most base tracks in a tile with its margin, where they are a beam's. The default keeps a job within 2 GB."
    margin: Annotated[Positive, UM] | Auto = "auto"
    "How far a tile sees beyond its edge. `auto` is 8 % of its side, or 5 % in a beam, where halos are narrow."
    region: Region | None = None
    "Use only the tracks within `[x_min, x_max, y_min, y_max]`, in um (`--region`). Training samples stay whole."

    def may_cut(self, size: int) -> bool:
        """Whether a sample of `size` bytes on disk can hold more than one tile. No format packs a track below 15."""
        return size >= 15 * self.tracks

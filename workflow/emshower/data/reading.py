"""The config's `input` section, typed. Meanings, units and defaults are in the config alone."""

from typing import NamedTuple


class ColumnSettings(NamedTuple):
    x: str | None
    y: str | None
    z: str | None
    tx: str | None
    ty: str | None
    chi2: str | None
    brick: str | None
    shower: str | None
    signal: str | None


class FedraSettings(NamedTuple):
    cut: str
    alignment: str
    version: str | None


class CbmsimSettings(NamedTuple):
    min_momentum: float
    max_slope: float
    min_shower_energy: float


class InputSettings(NamedTuple):
    columns: ColumnSettings
    length_unit: str
    slope_unit: str
    table: str | None
    fedra: FedraSettings
    cbmsim: CbmsimSettings

"""Conversion to micrometres and slopes, and the signs that numbers are in other units."""

import math

import numpy as np

from emshower.data.arrays import Floats
from emshower.data.errors import InputError
from emshower.data.tracks import Origins, Tracks
from emshower.formats.tables.table import split_unit
from emshower.settings.reading import InputSettings

MICROMETRES = {"nm": 1e-3, "um": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}
RADIANS = {"rad": 1.0, "mrad": 1e-3, "deg": math.pi / 180}

# Wide bounds on any emulsion stack, in micrometres. Every other unit falls far outside them.
_PITCH = (50.0, 300_000.0)
_TYPICAL_PITCH = 1300.0
_LEAST_DEPTH = 2000.0
_LEAST_WIDTH = 250.0
_STEEPEST_TYPICAL_SLOPE = 3.0
_FARTHEST = 1e8  # single precision steps by 8 um here
_SAMPLE = 20_000
_KNOWN = ", ".join(MICROMETRES)
_LENGTH_REMEDY = "set input.length_unit, or write each unit into the header, as in `x [mm]`"
_SLOPE_REMEDY = "for angles in mrad or degrees set input.slope_unit, and for positions correct input.columns"


def column_unit(source: str, role: str, name: str, settings: InputSettings | None) -> str:
    """A length's unit is the one that its name states, or else the configured one.

    A slope's is always the configured one: a name's `rad` is not trusted alone, since slopes are often labelled so.
    """
    stated = split_unit(name)[1]
    if role in ("x", "y", "z"):
        unit = stated or (settings.length_unit if settings else "um")
        if unit not in MICROMETRES:
            raise InputError(f"{source}: the column {name!r} has the unit {unit!r}; use one of {_KNOWN}")
        return unit
    unit = settings.slope_unit if settings else "slope"
    if stated in RADIANS and stated != unit:
        raise InputError(
            f"{source}: the column {name!r} could hold angles or slopes; for the angles of tracks set "
            f"input.slope_unit={stated}, and for plain slopes take the unit out of the name"
        )
    return unit


def converted(values: Floats, unit: str) -> Floats:
    """Micrometres or slopes."""
    if unit in ("um", "slope"):
        return values
    return values * MICROMETRES[unit] if unit in MICROMETRES else np.tan(values * RADIANS[unit])


def scaled_origins(origins: Origins, scale: float) -> Origins:
    return origins._replace(x=origins.x * scale, y=origins.y * scale, z=origins.z * scale)


def _bulk(values: Floats) -> Floats:
    """A sorted sample of the values, without the outermost 1 % on either side."""
    if len(values) > _SAMPLE:
        # Random rows, since a stride can fall in step with the films.
        values = values[np.random.default_rng(0).integers(len(values), size=_SAMPLE)]
    trim = len(values) // 100
    return np.sort(values.astype(np.float64))[trim : len(values) - trim]


def _typical_gap(z: Floats) -> float:
    """The gap between sorted z values in which a random depth typically lies, so scatter within films drops out."""
    gaps = np.sort(np.diff(z))
    return float(gaps[np.searchsorted(np.cumsum(gaps), gaps.sum() / 2)])


def _slope(tracks: Tracks) -> float:
    return max(float(np.median(np.abs(_bulk(values)))) for values in (tracks.tx, tracks.ty))


def length_complaint(tracks: Tracks) -> str | None:
    """Why the lengths cannot be micrometres, if they evidently are not."""
    z = _bulk(tracks.z)
    depth, width = float(z[-1] - z[0]), max(float(np.ptp(_bulk(values))) for values in (tracks.x, tracks.y))
    if depth == 0:
        return None
    pitch, levels = _typical_gap(z), len(np.unique(z))
    one_film = width > _LEAST_DEPTH and (levels < 3 or 3 * levels > len(z) or pitch < depth / 1000)
    if pitch > _PITCH[1] or (pitch < _PITCH[0] and depth < _LEAST_DEPTH and not one_film):
        unit = min(MICROMETRES, key=lambda unit: abs(math.log(pitch * MICROMETRES[unit] / _TYPICAL_PITCH)))
        if width > _LEAST_DEPTH > depth:
            return (
                f"z steps by {pitch:.4g}, as plate numbers or {unit} would, while x and y span {width:.0f} (give "
                "plate numbers as input.columns.plate, with input.columns.z=none)"
            )
        return f"films are {pitch:.4g} apart, so lengths seem to be in {unit}"
    if len(z) > 100 and 0 < width < min(_LEAST_WIDTH, 0.05 * _slope(tracks) * depth):
        return f"x and y span only {width:.4g} while z spans {depth:.0f}, so they seem to be in mm or cm"
    return None


def check_units(source: str, tracks: Tracks, published: bool) -> None:
    if (slope := _slope(tracks)) > _STEEPEST_TYPICAL_SLOPE:
        remedy = "convert them, since this format holds slopes" if published else _SLOPE_REMEDY
        raise InputError(f"{source}: tx and ty are typically {slope:.4g}, too large for slopes; {remedy}")
    if complaint := length_complaint(tracks):
        raise InputError(f"{source}: lengths are not micrometres: {complaint}; {_LENGTH_REMEDY}")
    for name in "xyz":
        if (centre := abs(float(np.median(_bulk(getattr(tracks, name)))))) > _FARTHEST:
            raise InputError(
                f"{source}: {name} lies {centre / 1e6:.4g} m from the origin, too far to keep micrometre precision; "
                "subtract the brick's position"
            )

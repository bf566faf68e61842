"""The library's showers as a file of selected tracks would list them."""

import numpy as np

from emshower.data.arrays import F32, Floats, Mask
from emshower.data.errors import InputError
from emshower.data.library import ENTRY_COLUMNS, TRACK_COLUMNS, Library, first_entries
from emshower.data.links import Chains
from emshower.data.results import Showers
from emshower.data.stack import BaseTracks
from emshower.physics.selection.partners import least_mismatch, nearest
from emshower.physics.showers.development import around_axes
from emshower.settings.detector import Response
from emshower.settings.selection import SelectionSettings

TOLERANCES = np.geomspace(0.005, 0.25, 18)  # from the resolution to the softest tracks that can be linked
TRACKER_ERROR = 0.2  # relative, in energy: by how much trackers of other rules differ from this one
APEX = 20.0  # um; a cone's radius at the start, which is no better known
PROBES, SHOWERS = 20_000, 100  # of a brick's tracks and of the library, to compare


class _Linked:
    """The library's tracks, as measured, with their best partners on the next film."""

    def __init__(self, library: Library, response: Response) -> None:
        shower = np.repeat(np.arange(len(library.pdg)), np.diff(library.offsets))
        errors = np.repeat([response.position_error, response.slope_error], 2)[:, None]
        exact = np.array([library.x, library.y, library.tx, library.ty])
        x, y, tx, ty = (exact + errors * np.random.default_rng(0).standard_normal(exact.shape)).astype(np.float32)
        films = int(library.layer.max()) + 2  # an empty one parts two showers
        film = shower * films + library.layer
        self.order = np.lexsort((y, film))
        film, rows = film[self.order], np.arange(len(film))
        columns = (each[self.order] for each in (x, y, library.layer * np.float32(library.pitch), tx, ty))
        first = np.searchsorted(film, np.arange(len(library.pdg) * films + 1))
        tracks = BaseTracks(*columns, np.empty(0, np.float32), rows.astype(np.int32), first)  # type: ignore[call-arg,arg-type]
        self.next, self.gap = nearest(tracks, rows, film + 1, TOLERANCES[-1])
        self.efficiency = response.efficiency

    def listed(self, tolerance: float, segments: int) -> Mask:
        """Which tracks would be listed if they were seen: enough of the others of their run must be seen too."""
        linked = np.flatnonzero(self.gap <= tolerance)
        tail = np.arange(len(self.gap))
        tail[linked] = self.next[linked]
        while not np.array_equal(further := tail[tail], tail):
            tail = further
        length = np.bincount(tail)[tail]
        seen = np.random.default_rng(0).binomial(np.bincount(tail, minlength=len(tail)).clip(1) - 1, self.efficiency)
        return np.asarray((length >= segments) & (seen[tail] + 1 >= segments))

    def mismatches(self, tolerance: float, segments: int) -> F32:
        """Each listed track's least."""
        linked = np.flatnonzero((self.gap <= tolerance) & self.listed(tolerance, segments))
        seen = np.random.default_rng(0).random(len(self.gap)) < self.efficiency
        linked = linked[seen[linked] & seen[self.next[linked]]]
        least = np.full(len(self.gap), np.inf, np.float32)
        least[linked] = self.gap[linked]
        np.minimum.at(least, self.next[linked], self.gap[linked])
        return least


def _width(mismatches: Floats) -> float:
    """A median in which stiff tracks of other origin hardly count, nor the chance partners far beyond it."""
    known, width = mismatches[np.isfinite(mismatches)].astype(np.float64), np.inf
    for power in (1, 2) if len(known) else ():
        known = known[known <= 2.5 * width]
        width = float(np.quantile(known, 0.5, weights=known**power + 1e-12, method="inverted_cdf"))
    return width if len(known) else 0.0


def tolerance_of(chains: Chains, library: Library, response: Response, selection: SelectionSettings) -> float | None:
    """As stated, or else that under which the library's tracks are linked as closely as the brick's candidates."""
    if selection.min_segments == 1:
        return None
    if selection.tolerance != "auto":
        return float(selection.tolerance)
    count = len(chains.links.tracks.x)
    own = _width(least_mismatch(chains.links.tracks, np.arange(0, count, count // PROBES + 1), 1, TOLERANCES[-1]))
    linked = _Linked(first_entries(library, min(SHOWERS, len(library.pdg))), response)
    widths = [_width(linked.mismatches(tolerance, selection.min_segments)) for tolerance in TOLERANCES]
    return float(f"{np.interp(own, np.maximum.accumulate(widths), TOLERANCES):.2g}")


def in_core(depth: Floats, distance: Floats, angle: Floats, selection: SelectionSettings) -> Mask:
    """Of tracks at a `depth` behind their shower's start, and a `distance` and `angle` from its axis."""
    reach = np.minimum(APEX + (selection.cone or np.inf) * np.maximum(depth, 1), selection.radius or np.inf)
    return np.asarray((distance <= reach) & (angle <= (selection.max_angle or np.inf)))


def selected(library: Library, response: Response, selection: SelectionSettings, tolerance: float | None) -> Library:
    """A largest slope is left to the brick's acceptance, since showers are turned as they are placed."""
    if selection.min_segments == 1 and not selection.of_cores():
        return library
    _, depth, x, y, tx, ty = around_axes(library)
    kept = in_core((depth + 0.5) * library.pitch, np.hypot(x, y), np.hypot(tx, ty), selection)
    if tolerance:
        linked = _Linked(library, response)
        kept[linked.order] &= linked.listed(tolerance, selection.min_segments)
    offsets = np.r_[0, np.cumsum(kept)][library.offsets]
    if not (filled := np.diff(offsets) > 0).any():
        raise InputError("selection: it leaves no track of the library's showers; check its values and their units")
    columns = {name: getattr(library, name)[kept] for name in TRACK_COLUMNS}
    columns |= {name: getattr(library, name)[filled] for name in ENTRY_COLUMNS}
    return library._replace(offsets=np.unique(offsets), **columns)


def with_tracker_error(showers: Showers, selection: SelectionSettings) -> Showers:
    error = TRACKER_ERROR * showers.energy * (selection.min_segments > 1)
    return showers._replace(energy_error=np.hypot(showers.energy_error, error))

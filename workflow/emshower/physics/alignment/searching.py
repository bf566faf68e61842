"""Which films to match, and how hard to try: cheaply first, and widely only where stiff tracks are to be expected."""

from collections.abc import Iterable

import numpy as np

from emshower.data.alignment import film_centre
from emshower.data.arrays import F64, Floats, Ints
from emshower.data.stack import Stack
from emshower.physics.alignment.matching import FilmPair, Matches
from emshower.physics.alignment.voting import Search
from emshower.physics.compute.kernels import each
from emshower.settings.reconstruction import AlignSettings

NEAR_SHIFT, NEAR_ROTATION = 250.0, 0.003  # um and radians; what a scan's own alignment leaves at worst
# Depths at which films are tried first, as shares of the stack. Muons show at its ends, and showers in between.
ENDS, NEAR_ENDS, MIDDLE = (0.02, 0.97), (0.1, 0.9), (0.4, 0.55)
# Tracks per film, and per mm^2 of it. Beyond both, looking for showers takes as long as linking does.
SPARSE, SPARSE_DENSITY = 40_000, 10.0
NEARBY = 3  # films on either side that say how many stiff tracks to expect
MOST_SKIPPED = 2  # films that fit nowhere, and that matching may pass over
POOR = 0.6  # of the matches expected; fewer may be those of only a part of the film
MARGIN = 1.25  # by which matches farther away must outnumber nearer ones
IN_PLACE = 1 / 6  # of the window; a fit that starts that close needs no vote
TRACE = 0.1  # so few must not move a film


class _Matcher:
    """The best matches so far. Gap `g` ends at the scanned film `g`, so there is no gap 0."""

    def __init__(self, stack: Stack, settings: AlignSettings) -> None:
        self.stack, self.settings, self.films = stack, settings, np.flatnonzero(stack.geometry.scanned).tolist()
        self.gaps = range(1, len(self.films))
        self.found: dict[int, Matches] = {}

    def at_depths(self, depths: Iterable[float]) -> list[int]:
        return sorted({self.gaps[int(depth * len(self.gaps))] for depth in depths})

    def values(self, field: str) -> F64:
        return np.array([getattr(self.found[g], field) if g in self.found else 0.0 for g in range(len(self.films))])

    def search(self, gaps: Iterable[int], searches: list[Search], wanted: F64 | float = 0.0, skipped: int = 0) -> None:
        """Try the searches in turn, until each gap has matches for its `wanted` share of tracks."""
        enough = np.broadcast_to(wanted, len(self.films))

        def run(gap: int) -> None:
            films = None
            for search in searches:
                if gap in self.found and self.found[gap].share >= enough[gap]:
                    break
                films = films or self._films(gap, skipped)
                self._offer(gap, films.search(search), MARGIN)

        each(run, gaps)

    def try_in_place(self, gap: int) -> None:
        """A peak may belong to the smaller part of a film, and a few tracks may give none."""
        best, radius = self.found.get(gap), abs(film_centre(self.stack.geometry))
        if best is None or best.relation.largest_offset(radius) > best.relation.window:
            self._offer(gap, self._films(gap).match_in_place(best.peak if best else None), 1 / MARGIN)

    def accept_in_place(self, probed: list[int]) -> None:
        """If the `probed` gaps lie in place, spare the vote of every gap that matches about as well as it lies."""
        radius, known = abs(film_centre(self.stack.geometry)), [self.found[gap] for gap in probed if gap in self.found]

        def in_place(matches: Matches) -> bool:
            return matches.relation.largest_offset(radius) < IN_PLACE * matches.relation.window

        def run(gap: int) -> None:
            new = self._films(gap).match_in_place(best.peak)
            if in_place(new) and new.share >= POOR * best.share:
                self._offer(gap, new, MARGIN)

        if len(known) == len(probed) and all(map(in_place, known)):
            best = max(known, key=lambda matches: matches.share)
            each(run, (gap for gap in self.gaps if gap not in self.found))

    def _films(self, gap: int, skipped: int = 0) -> FilmPair:
        return FilmPair(self.stack, self.films[gap - 1 - skipped], self.films[gap], self.settings.max_kink)

    def _offer(self, gap: int, new: Matches | None, margin: float) -> None:
        best = self.found.get(gap)
        if new and new.excess >= self.settings.min_matches and (best is None or new.share > margin * best.share):
            self.found[gap] = new


def match_stack(stack: Stack, settings: AlignSettings) -> list[Matches]:
    """The matches of each film that has enough with an earlier one, in order of the films."""
    # The quick search does for most films. The votes of the far one find a muon per mm^2 among 150 fakes.
    shift, rotation = min(NEAR_SHIFT, settings.max_shift), min(NEAR_ROTATION, settings.max_rotation)
    quick = Search(shift, rotation, tracks=2000, votes=150_000, place=0.5)
    near = quick._replace(tracks=20_000, votes=1_000_000)
    far = Search(settings.max_shift, settings.max_rotation, tracks=20_000, votes=4_000_000, place=0.5)
    matcher = _Matcher(stack, settings)

    # A brick without stiff tracks shows it in a few films, which spares searching the others.
    ends = matcher.at_depths(ENDS)
    matcher.search(ends, [quick])
    nearby = matcher.values("share")
    matcher.search(ends, [far], np.inf)
    # Dirt in a microscope repeats in place on every film, and would hide the tracks that match elsewhere.
    share = matcher.values("share")
    least = POOR * share[(nearby > 0) & (nearby < POOR * share)].max(initial=0)
    if not matcher.found:
        matcher.search(matcher.at_depths(MIDDLE if sparse(stack) else NEAR_ENDS), [near, far][: 1 + sparse(stack)])
    if not matcher.found:
        return []
    matcher.accept_in_place(ends)
    matcher.search(matcher.gaps, [quick, near, far], least)
    each(matcher.try_in_place, matcher.gaps)
    _try_harder(matcher, near, far)
    return [matcher.found[gap] for gap in sorted(matcher.found)]


def _try_harder(matcher: _Matcher, near: Search, far: Search) -> None:
    """Return to the gaps that have far fewer matches than those around them."""
    share = matcher.values("share")
    usual_share, usual_count = expected(share), expected(matcher.values("excess"))
    poor = (share < POOR * usual_share) & (POOR * usual_count >= matcher.settings.min_matches)
    doubtful = [gap for gap in matcher.gaps if poor[gap]]

    def drop_traces() -> list[int]:
        """Returns the doubtful gaps that are left without matches."""
        trace = (matcher.values("share") < TRACE * usual_share) & (matcher.values("excess") < TRACE * usual_count)
        for gap in doubtful:
            if trace[gap]:
                matcher.found.pop(gap, None)
        return [gap for gap in doubtful if gap not in matcher.found]

    elsewhere = [search._replace(place=place) for place in (0.2, 0.8) for search in (near, far)]
    matcher.search(doubtful, [far, *elsewhere], POOR * usual_share)
    matcher.search(drop_traces(), [far._replace(tracks=5 * far.tracks, votes=8 * far.votes, place=0.4)])
    for skipped in range(1, MOST_SKIPPED + 1):
        matcher.search([gap for gap in drop_traces() if gap > skipped], [near, far], skipped=skipped)
    drop_traces()


def sparse(stack: Stack) -> bool:
    return bool(stack.geometry.film_tracks.mean() <= SPARSE or stack.geometry.background <= SPARSE_DENSITY)


def expected(values: F64) -> F64:
    """For each film, the lesser of the medians over the nearest films with a positive value before and after it.

    Tracks that are seen on both sides cross the film. Where only one side has any, they may have ended, as showers do,
    so they count only if the brick has as many everywhere else.
    """
    known, result = np.flatnonzero(values > 0), np.zeros(len(values))
    for at in range(len(values) if len(known) else 0):
        sides = (known[known < at][-NEARBY:], known[known > at][:NEARBY])
        medians = [sorted(values[side])[(len(side) - 1) // 2] for side in sides if len(side)]
        result[at] = min(medians) if len(medians) == 2 or (medians and through_going(values[known])) else 0
    return result


def through_going(counts: Floats | Ints) -> bool:
    """Whether about as many stiff tracks cross the first and the last films as the busiest ones, as muons do."""
    return bool(min(counts[:NEARBY].max(), counts[-NEARBY:].max()) > 0.5 * np.sort(counts)[int(0.8 * len(counts))])

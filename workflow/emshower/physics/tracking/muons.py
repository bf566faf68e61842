"""Recognise the base tracks of through-going particles."""

import numpy as np

from emshower.data.arrays import F32, F64, I32, I64, Mask
from emshower.data.conditions import FEWEST_MUONS
from emshower.data.links import Followed, LinkedTracks, Links, Muons
from emshower.data.stack import BaseTracks
from emshower.physics.compute.gathering import gather, rows_of, take_tracks
from emshower.physics.compute.kernels import kernel
from emshower.physics.tracking.pairs import film_of, in_square, norm, project
from emshower.settings.reconstruction import ChainSettings

EDGE_FILMS = 3  # a through-going track may be missed in this many films at either end
SAMPLE = 2000  # base tracks, which give a beam's width to 2 %
FEWEST_TRACKS = 5  # of one that clips a corner
BEAM_WIDTH = 0.01  # in slope
BEAM_MUONS, BEAM_SHARE = 30, 0.005  # so many through-going tracks within that width, and this share of all, are a beam
PIECE = 12  # films; a shorter linked track along the beam may still be given to a shower
CORE_RADIUS, CORE_ANGLE = 200.0, 0.1  # um and slope; a young shower's stiff tracks lie within these of its electron
COMPANIONS = 8  # base tracks there in the last FEWEST_TRACKS films: more than one knock-on electron leaves
OUTLIER = 0.04  # in slope, from a muon's own direction
BEAM_OUTLIER = 0.016  # a beam's muons are stiff, and have the small errors of a small slope


def find_muons(
    links: Links, linked: LinkedTracks, settings: ChainSettings, beam: Followed | None
) -> tuple[Muons, Mask]:
    """The muons, with those of the `beam`, and which linked tracks are muons or may be pieces of them."""
    through, chord = _through_going(links, linked, settings), _chords(links.tracks, linked)
    in_beam = _in_beam(chord, linked, through, settings)
    aside, outlier = through | in_beam, np.where(in_beam, BEAM_OUTLIER, OUTLIER)
    rows = _own_tracks(links.tracks, linked.number, chord, outlier, through | (aside & (linked.length >= PIECE)))
    tracks, stack_row = links.tracks, gather(links.stack_row, rows)
    number, count = int(through.sum()), linked.length[aside].sum()
    if beam:
        every = beam.taken.copy()
        every[stack_row] = True
        tracks, number, count = beam.tracks, number + beam.number, count + np.count_nonzero(beam.taken)
        rows = stack_row = rows_of(every, True)
    sample = take_tracks(tracks, rows[:: len(rows) // SAMPLE + 1].copy())
    return Muons(sample, stack_row, number, float(count / links.geometry.film_tracks.sum())), aside


def _through_going(links: Links, linked: LinkedTracks, settings: ChainSettings) -> Mask:
    """Stiff tracks that enter from outside, and either leave again or cross more films than an electron survives.

    An electron that starts just inside may also stay stiff until it leaves a thin stack or a corner. It differs from
    a muon that was missed in a film or two by the shower around it.
    """
    leaves = (linked.films_downstream <= EDGE_FILMS) & (linked.length >= FEWEST_TRACKS)
    enters = (linked.films_upstream <= EDGE_FILMS) & (linked.scatter <= settings.muon_scatter)
    survives = linked.length >= settings.muon_films
    # A file that lists one shower begins and ends with it. Only several tracks show that a thin stack is crossed.
    leaves &= len(links.geometry.film_z) >= settings.muon_films or np.count_nonzero(enters & leaves) >= FEWEST_MUONS
    through = enters & (leaves | survives)
    doubtful = np.flatnonzero(through & ~survives & (linked.films_upstream > 0))
    if len(doubtful):
        others = (linked.log_likelihood_ratio >= settings.min_evidence) & ~through
        near = take_tracks(links.tracks, np.flatnonzero(others[linked.number]).astype(np.int32))
        company = _companions(links, linked.tail[doubtful], near)
        # Among many muons, chance gives each of them company.
        usual = np.sort(company)[len(company) // 2] if len(company) >= BEAM_MUONS else 0
        through[doubtful[company >= COMPANIONS + 3 * usual]] = False
    return through


@kernel
def _companions(links: Links, tails: I32, others: BaseTracks) -> I64:
    """How many of `others` run beside each of `tails` in its last films."""
    tracks, count = links.tracks, np.zeros(len(tails), np.int64)
    for k, i in enumerate(tails):
        last = film_of(tracks, i)
        for film in range(max(last - FEWEST_TRACKS + 1, 0), last + 1):
            x, y = project(tracks, i, links.geometry.film_z[film])
            for j in in_square(others, film, x, y, CORE_RADIUS):
                count[k] += norm(others.tx[j] - tracks.tx[i], others.ty[j] - tracks.ty[i]) < CORE_ANGLE
    return count


def _chords(tracks: BaseTracks, linked: LinkedTracks) -> F32:
    """Rows of the two slopes from each linked track's first base track to its last."""
    head, tail = linked.head, linked.tail
    span = np.maximum(tracks.z[tail] - tracks.z[head], 1)
    return np.column_stack([(along[tail] - along[head]) / span for along in (tracks.x, tracks.y)])


def _in_beam(chord: F32, linked: LinkedTracks, through: Mask, settings: ChainSettings) -> Mask:
    """Stiff tracks parallel to many through-going ones: pieces of muons that were mistaken for their neighbours."""
    if through.sum() < BEAM_MUONS:
        return np.zeros_like(through)
    column, row = np.floor(chord.T / BEAM_WIDTH).astype(np.int64) % 512
    count = np.bincount((512 * column + row)[through], minlength=512**2)
    least = max(BEAM_MUONS, BEAM_SHARE * through.sum())
    return (count[512 * column + row] >= least) & (linked.scatter <= 2 * settings.muon_scatter)


@kernel
def _own_tracks(tracks: BaseTracks, number: I32, chord: F32, outlier: F64, muon: Mask) -> I32:
    """The muons' base tracks, without the outliers that they picked up in crossing a shower."""
    rows, count = np.empty(len(number) + 1, np.int32), 0
    for i, t in enumerate(number):
        rows[count] = i
        count += muon[t] and norm(tracks.tx[i] - chord[t, 0], tracks.ty[i] - chord[t, 1]) < outlier[t]
    return rows[:count].copy()

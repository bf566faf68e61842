"""Reduce a reconstructed brick to what can be drawn, reading coordinates only for the tracks that are needed."""

import numpy as np

from emshower.data.alignment import Alignment, corrected
from emshower.data.arrays import F64, I32, I64, Floats, Mask
from emshower.data.results import Reconstruction
from emshower.data.stack import BaseTracks, Stack
from emshower.data.tracks import BACKGROUND, COORDINATES, mirrored
from emshower.plots.bricks import BrickView
from emshower.plots.description import Frame, matched

NOTABLE_SCORE = 0.01  # tracks that reach it are rare, so a uniform sample would miss them
SHARES = (0.55, 0.15)  # of a crowded display, for tracks in showers and for other notable ones
RINGS = np.geomspace(0.01, 100, 21)  # of the lateral profile, mm
MARGIN = 0.4  # around a shower, mm
_CHUNK = 1 << 16  # keeps temporaries in the cache


def brick_view(
    title: str,
    stack: Stack,
    alignment: Alignment,
    result: Reconstruction,
    truth: I32 | None,
    numbers: I64,
    most: int,
    focus: int | None = None,
) -> BrickView:
    """The brick with up to `most` of its tracks and the showers of ascending `numbers`.

    `result.shower` holds such numbers, as rows of `result.showers`. With `focus`, only tracks near that shower count,
    and all of its own are held, however many they are.
    """
    row, result = stack.base_tracks.row, result._replace(showers=mirrored(result.showers, stack.beam))
    marked = _marked(result, truth)
    notable = np.concatenate([start + np.flatnonzero(marked.take(row[part])) for start, part in _chunks(len(row))])
    in_shower = result.shower[row[notable]] >= 0

    def tracks_at(indices: I64) -> Frame:
        tracks = _as_reconstructed(stack, alignment, indices)
        table = coordinates(tracks, stack.geometry.origin)
        table |= {"score": result.score[tracks.row], "shower": result.shower[tracks.row]}
        return table if truth is None else Frame(table, truth=truth[tracks.row])

    members = tracks_at(notable[in_shower])
    members["film"] = np.searchsorted(stack.base_tracks.first, notable[in_shower], "right") - 1
    showers = Frame({name: getattr(result.showers, name)[numbers] for name in ("tx", "ty", "energy", "tracks")})
    showers |= {"shower": numbers, **{name: getattr(result.showers, name)[numbers] / 1000 for name in "xyz"}}
    described = members.take(np.isin(members["shower"], numbers))
    owner, pitch = np.searchsorted(numbers, described["shower"]), stack.geometry.pitch / 1000 or 1.0
    _add_boxes(showers, described, owner, pitch)

    rng = np.random.default_rng(0)
    groups = [notable[in_shower], notable[~in_shower]]
    if focus is None:
        plain, others = len(row) - len(notable), np.sort(rng.choice(len(row), min(len(row), 2 * most), replace=False))
        others = others[~marked[row[others]]]
    else:
        near = _near(stack, alignment, showers.take(numbers == focus))
        groups = [np.intersect1d(group, near, assume_unique=True) for group in groups]
        others = near[~marked[row[near]]]
        plain = len(others)
    totals = [len(groups[0]), len(groups[1]), plain]
    counts = _share_out(most, [*totals[:2], len(others)])
    label = result.shower[row[groups[0]]]
    counts[0] = max(counts[0], int(np.count_nonzero(label == focus)))
    shown = [
        _evenly(groups[0], label, focus, counts[0], rng),
        rng.choice(groups[1], counts[1], replace=False),
        rng.choice(others, counts[2], replace=False),
    ]
    sampling = _sampling(counts, totals, truth is not None, focus)
    if focus is None and len(numbers) < len(described_all := np.unique(members["shower"])):
        sampling += (
            f" Only the {len(numbers):,} most energetic of {len(described_all):,} showers have axes and profiles."
        )
    tracks = tracks_at(np.sort(np.concatenate(shown)))
    if truth is not None:
        tracks["truth"] = matched(tracks["truth"], tracks["shower"])
    film_z = (stack.geometry.film_z + stack.geometry.origin[2]) / 1000
    profiles = _profiles(showers, described, owner, film_z)
    if stack.beam < 0:  # back to the input's frame
        for table in (tracks, showers):
            table |= {name: -table[name] for name in ("z", "tx", "ty")}
        showers |= {"z_low": -showers["z_high"], "z_high": -showers["z_low"]}
    return BrickView(title, pitch, tracks, showers, *profiles, sampling, focus)


def coordinates(tracks: BaseTracks, origin: F64) -> Frame:
    """Positions in millimetres in the input's frame, and slopes."""
    positions = {name: (getattr(tracks, name) + corner) / 1000 for name, corner in zip("xyz", origin, strict=True)}
    return Frame(positions, tx=tracks.tx, ty=tracks.ty)


def _chunks(count: int) -> list[tuple[int, slice]]:
    return [(start, slice(start, start + _CHUNK)) for start in range(0, count, _CHUNK)]


def _marked(result: Reconstruction, truth: I32 | None) -> Mask:
    marked = np.empty(len(result.score), bool)
    for _, part in _chunks(len(marked)):
        marked[part] = (result.score[part] >= NOTABLE_SCORE) | (result.shower[part] >= 0)
        if truth is not None:
            marked[part] |= truth[part] != BACKGROUND
    return marked


def _add_boxes(showers: Frame, members: Frame, owner: I64, pitch: float) -> None:
    for name in "xyz":
        low, high, margin = showers[name].copy(), showers[name].copy(), pitch if name == "z" else MARGIN
        np.minimum.at(low, owner, members[name])
        np.maximum.at(high, owner, members[name])
        showers |= {f"{name}_low": low - margin, f"{name}_high": high + margin}


def _as_reconstructed(stack: Stack, alignment: Alignment, indices: I64) -> BaseTracks:
    """The tracks at ascending `indices`, where the alignment puts them."""
    every = stack.base_tracks
    x, y, z, tx, ty = (getattr(every, name)[indices] for name in COORDINATES)
    tracks = BaseTracks(
        x, y, z, tx, ty, np.empty(0, np.float32), every.row[indices], np.searchsorted(indices, every.first)
    )
    return corrected(tracks, stack.geometry, alignment)


def _near(stack: Stack, alignment: Alignment, shower: Frame) -> I64:
    """The stack's indices of the tracks in one shower's box."""
    tracks, corner = stack.base_tracks, stack.geometry.origin
    x, y, z = (1000 * np.r_[shower[f"{c}_low"], shower[f"{c}_high"]] - corner[k] for k, c in enumerate("xyz"))
    sample = np.arange(0, len(tracks.y), len(tracks.y) // _CHUNK + 1)
    # Films are in order of y as it was read. The alignment moves no track much farther than any of a sample.
    moved = 1.5 * np.abs(_as_reconstructed(stack, alignment, sample).y - tracks.y[sample]).max()
    bands = [
        np.arange(*start + np.searchsorted(tracks.y[start:stop], (y + np.array([-moved, moved])).astype(np.float32)))
        for start, stop in zip(tracks.first[:-1], tracks.first[1:], strict=True)
    ]
    band = np.concatenate(bands)
    seen = _as_reconstructed(stack, alignment, band)
    return band[
        (np.searchsorted(x, seen.x) == 1) & (np.searchsorted(y, seen.y) == 1) & (np.searchsorted(z, seen.z) == 1)
    ]


def _share_out(most: int, sizes: list[int]) -> list[int]:
    """How many of each group to draw: its share, and in turn whatever the others leave."""
    shares = [int(share * most) for share in SHARES]
    counts = np.minimum(sizes, [*shares, most - sum(shares)]).tolist()
    for group, size in enumerate(sizes):
        counts[group] = min(size, counts[group] + most - sum(counts))
    return counts


def _evenly(indices: I64, shower: I32, focus: int | None, count: int, rng: np.random.Generator) -> I64:
    """`count` of the showers' tracks. The largest lose theirs first, so that none disappears; `focus` keeps all."""
    if count == len(indices):
        return indices
    order = np.lexsort((rng.random(len(indices)), shower))
    rank = np.arange(len(indices)) - np.searchsorted(shower[order], shower[order])
    return indices[order[np.lexsort((rank, shower[order] != focus))[:count]]]


def _sampling(counts: list[int], totals: list[int], labelled: bool, focus: int | None) -> str:
    where = "" if focus is None else f" around shower {focus}"
    if counts == totals:
        return f"All {sum(totals):,} tracks{where} are held."
    notable = f"{'others' if totals[0] else 'tracks'} that score {NOTABLE_SCORE} or more"
    notable += " or are true shower tracks" if labelled else ""
    names = "tracks in showers", notable, "remaining" if any(totals[:2]) else "tracks"
    parts = [
        f"all {total:,} {name}" if count == total else f"{count:,} of the {total:,} {name}"
        for count, total, name in zip(counts, totals, names, strict=True)
        if total
    ]
    bias = " So the background looks denser near showers." if counts[2] < totals[2] and totals[0] else ""
    return f"Sampled{where}: {'; '.join(parts)}.{bias}"


def _profiles(showers: Frame, members: Frame, owner: I64, film_z: Floats) -> tuple[Frame, Frame]:
    """Each shower's tracks per film, and per area in rings around its axis. Empty bins have no row."""
    depth = members["z"] - showers["z"][owner]
    radius = np.hypot(*(members[c] - showers[c][owner] - showers[f"t{c}"][owner] * depth for c in "xy"))

    def counted(bins: I64, span: int) -> tuple[I64, I64, I64]:
        keys, counts = np.unique(owner * span + bins, return_counts=True)
        return keys // span, keys % span, counts

    row, film, tracks = counted(members["film"], len(film_z))
    along = Frame(shower=showers["shower"][row], depth=film_z[film] - showers["z"][row], tracks=tracks)
    row, ring, tracks = counted(np.searchsorted(RINGS[1:-1], radius), len(RINGS))
    area = np.pi * np.diff(np.r_[0, RINGS[1:]] ** 2)[ring]
    # Roots of (n - mean)^2 = mean: an interval that stays above zero, as a logarithmic axis needs.
    low, high = (tracks + 0.5 + sign * np.sqrt(tracks + 0.25) for sign in (-1, 1))
    middle = np.sqrt(RINGS[ring] * RINGS[ring + 1])
    densities = {"density": tracks / area, "low": low / area, "high": high / area, "tracks": tracks}
    densities |= {"from": np.r_[0, RINGS[1:]][ring], "to": RINGS[ring + 1]}
    return along, Frame(shower=showers["shower"][row], radius=middle, **densities)

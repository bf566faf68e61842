"""Fit the mean shower's closed form to a library, for each class of size."""

from collections.abc import Callable, Sequence

import numpy as np

from emshower.data.arrays import F64, I64
from emshower.data.library import Library
from emshower.data.models import Form, Shape
from emshower.physics.showers.halo import SPILL_MEAN, axis_distance2, falloff, peak, radii, share_at, width

SIZE_STEP = 4.0  # between classes
FEWEST_TRACKS = 50  # a smaller shower is mostly one that died early or began late, and takes the smallest class's form
FEWEST_SHOWERS = 8  # of a class
SAMPLE = 3000  # tracks of a class; they fix its widths to a few per cent
REFERENCE = (1000, 100)  # a size, whose maximum is at about 4.5 radiation lengths, and the showers nearest to it
BLUR = 0.002  # about the error of a track's slope, and of a fitted axis's


def library_shape(library: Library) -> Shape:
    """By maximum likelihood. A shower starts half a pitch before its first track, as a reconstructed one does."""
    size, rng = np.diff(library.offsets), np.random.default_rng(0)
    classes = _classes(size)
    forms = [_fit_class(library, showers, rng, growing=True) for showers in classes]
    usable = np.concatenate(classes)
    nearest = usable[np.argsort(abs(np.log(size[usable] / REFERENCE[0])), kind="stable")[: REFERENCE[1]]]
    sizes = np.array([np.exp(np.log(size[showers]).mean()) for showers in classes])
    return Shape(sizes, np.array(forms), _fit_class(library, nearest, rng, growing=False))


def _classes(size: I64) -> list[I64]:
    """From the largest showers down, since those are the fewest."""
    left = np.argsort(-size, kind="stable")[
        : max(np.count_nonzero(size >= FEWEST_TRACKS), np.count_nonzero(size) // 2, 1)
    ]
    classes: list[I64] = []
    while len(left):
        count = max(int(np.count_nonzero(size[left] * SIZE_STEP > size[left[0]])), FEWEST_SHOWERS)
        count = count if len(left) - count >= FEWEST_SHOWERS else len(left)
        classes, left = [left[:count], *classes], left[count:]
    return classes


def _fit_class(library: Library, showers: I64, rng: np.random.Generator, *, growing: bool) -> Form:
    layers = [library.layer[library.offsets[i] : library.offsets[i + 1]] for i in showers]
    front, size = np.array([layer.min() for layer in layers]), np.diff(library.offsets)[showers]
    counts = np.array([np.bincount(layer - layer.min(), minlength=library.films) for layer in layers])
    slope = (library.primary_tx + 1j * library.primary_ty)[showers]
    path = np.hypot(1, abs(slope))
    form = _fit_profile(counts / size[:, None], library.films - front, float(path.mean()))
    form = form if growing else form._replace(core_growth=0.0, edge_growth=0.0)

    which = rng.integers(0, len(showers), SAMPLE)
    row = library.offsets[showers[which]] + rng.integers(0, size[which])
    depth, flown = library.layer[row] - front[which] + 0.5, library.layer[row] * np.float64(library.pitch)
    axis_error, own_error = BLUR * (rng.standard_normal((2, SAMPLE)) + 1j * rng.standard_normal((2, SAMPLE)))
    across = library.x[row] + 1j * library.y[row] - slope[which] * (flown + library.depth[showers[which]])
    turned = library.tx[row] + 1j * library.ty[row] - slope[which] + own_error + axis_error / 2
    return _fit_spread(form, depth, across / library.pitch + axis_error / 2 * depth, turned)


def _fit_profile(shares: F64, films: I64, path: float) -> Form:
    """`shares` has a row per shower and a column per film since its start; the library's stack ends after `films`."""
    depth = (np.arange(shares.shape[1]) + 0.5) * path
    found, exposure = shares.sum(axis=0), (films[:, None] > np.arange(len(depth))).sum(axis=0)
    mean = float(found @ depth / found.sum())
    guess = Form(0.4, 0.1, 0.7, 0.01, 1.0, 0.25, 0.7, 0.25, 0.02 / mean, 0.7 / mean, 0.8 * mean, 2.5)

    def deviance(form: Form) -> float:
        expected = share_at(form, depth)
        return float((exposure * expected - found * np.log(expected)).sum() / len(shares))

    return _best(deviance, guess, ("floor", "height", "peak", "power"), 1e-7)


def _fit_spread(form: Form, depth: F64, across: np.ndarray, turned: np.ndarray) -> Form:
    """`across` (pitches) and `turned` are the tracks' places and slopes relative to the axis, as x + iy."""
    dx, dy, kx, ky = (part.copy() for pair in (across, turned) for part in (pair.real, pair.imag))
    films, at = np.unique(depth, return_inverse=True)

    def deviance(form: Form) -> float:
        (core, edge), per_width = radii(form, films), 1 / width(form, films)
        square = axis_distance2(dx, dy, kx, ky, per_width[at], form.outward)
        return -float(np.log(peak(form, films, 1.0)[at] * falloff(square, core[at], edge[at])).mean())

    growth = ("core_growth", "edge_growth") if form.edge_growth else ()
    form = _best(deviance, form, ("root", "linear", "outward", "core", "edge", *growth), 1e-4)
    reach = (abs(across.real) + abs(across.imag)) / 2 / (width(form, depth) * radii(form, depth)[1])
    return form._replace(spill=float(reach.mean() / SPILL_MEAN))


def _best(deviance: Callable[[Form], float], guess: Form, free: Sequence[str], tolerance: float) -> Form:
    """The form of the least deviance, with each `free` number within a factor of 20 of the guess."""
    from scipy.optimize import minimize

    def form_at(factors: F64) -> Form:
        pairs = zip(free, np.exp(factors).tolist(), strict=True)
        return guess._replace(**{name: getattr(guess, name) * factor for name, factor in pairs})

    bounds = [(-3, 3)] * len(free)
    fit = minimize(lambda at: deviance(form_at(at)), np.zeros(len(free)), bounds=bounds, options={"ftol": tolerance})
    return form_at(fit.x.round(2))  # rounded, so that the last digits of a machine's logarithms change no result

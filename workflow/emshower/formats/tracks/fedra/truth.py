"""The true showers of converted simulation. `eMCEvt` is the event of any particle, and `eVid[0]` its code."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emshower.data.arrays import I32, I64, Ints
from emshower.data.tracks import BACKGROUND, ELECTRON
from emshower.formats.tables.table import SLAB_ROWS, Columns
from emshower.formats.tracks.fedra.couples import couple_chunks
from emshower.formats.tracks.layouts import ignored_roles
from emshower.formats.tracks.particles import is_charged
from emshower.settings.reading import InputSettings

EVENT, CODE, MOMENTUM = "s.eMCEvt", "s.eVid[0]", "s.eP"
UNCODED = (
    "Simulated couples without a particle code in eVid[0] count as showers, one for each eMCEvt; if they are other "
    "particles, set input.columns.shower=none."
)


class Truths:
    """A shower is the electrons of an event that has a hard one, so a muon's knock-ons are none."""

    def __init__(self, paths: Sequence[Path], settings: InputSettings) -> None:
        self.paths, self.least = paths, settings.cbmsim.min_shower_energy
        named = settings.columns.shower or ""
        self.named = named.startswith("s.")  # any other name is meant for another of the run's files
        self.fields = [] if "shower" in ignored_roles(settings.columns) else [named] if self.named else [EVENT, CODE]
        self.uncoded = False

    @functools.cached_property
    def _hard_events(self) -> Ints:
        found = [np.empty(0, np.int64)]
        for path in self.paths:
            for couples in couple_chunks(path, ["s.eX"], [EVENT, CODE, MOMENTUM], SLAB_ROWS):
                if EVENT in couples and CODE in couples:
                    momentum = couples.get(MOMENTUM, np.zeros(1))
                    hard = (abs(couples[CODE]) == ELECTRON) & ((momentum >= self.least) | (momentum <= 0))
                    found.append(np.unique(couples[EVENT][hard]))
        return np.unique(np.concatenate(found))

    def showers(self, couples: Columns, kept: I64) -> I32 | None:
        """The id of each of the `kept` couples' showers, or BACKGROUND."""
        if not self.fields:
            return None
        ids = couples[self.fields[0]][kept] if self.fields[0] in couples else np.full(len(kept), BACKGROUND)
        shower = np.maximum(ids, BACKGROUND).astype(np.int32)
        if self.named or not len(rows := np.flatnonzero(shower >= 0)):
            return shower
        code = couples[CODE][kept[rows]] if CODE in couples else np.zeros(len(rows), np.int32)
        electron, coded = abs(code) == ELECTRON, is_charged(code)
        if electron.any():
            electron &= np.isin(shower[rows], self._hard_events)
        shower[rows[coded & ~electron]] = BACKGROUND
        self.uncoded |= not coded.all()
        return shower

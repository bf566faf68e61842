"""Divide the training data, so that no model is judged by what it has learnt from."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from emshower.data.arrays import F32, Ints, Mask
from emshower.data.links import Chains
from emshower.data.tracks import BACKGROUND, Truth

Item = TypeVar("Item")

FOLDS = 2  # of base tracks; each further one costs as much time as the classifier itself


def hold_out(bricks: list[Item], has_shower: Sequence[bool]) -> tuple[list[Item], list[Item]]:
    """Training and validation bricks: every fifth is held out, from the last, of those with and those without showers.

    Both parts need a shower, so none is held out unless two bricks have one.
    """
    kinds = [[i for i, flag in enumerate(has_shower) if flag == kind] for kind in (True, False)]
    held = {i for kind in kinds for i in kind[:0:-5]} if sum(has_shower) > 1 else set()
    return [brick for i, brick in enumerate(bricks) if i not in held], [bricks[i] for i in sorted(held)]


def track_folds(bricks: Sequence[tuple[Chains, Truth]]) -> list[Ints]:
    """Each candidate's fold. Named showers are dealt out whole, if there are enough; all else goes by strips in y."""
    true = [truth.shower[chains.links.tracks.row] for chains, truth in bricks]
    whole = sum(len(np.unique(shower[shower >= 0])) for shower in true) >= FOLDS
    folds: list[Ints] = []
    dealt = 0
    for (chains, _), shower in zip(bricks, true, strict=True):
        named, fold = (shower >= 0) & whole, np.empty(len(shower), np.int64)
        # In order of appearance, since the showers' own numbers may follow the order of a file's rows.
        _, first, number = np.unique(shower[named], return_index=True, return_inverse=True)
        fold[named], dealt = (dealt + np.argsort(np.argsort(first)))[number] % FOLDS, dealt + len(first)
        y = chains.links.tracks.y[chains.linked.head[chains.linked.number]]
        for rows in (shower == BACKGROUND, (shower != BACKGROUND) & ~named):
            fold[rows] = np.searchsorted(np.sort(y[rows]), y[rows]) * FOLDS // max(rows.sum(), 1)
        folds.append(fold)
    return folds


def out_of_fold(predict: Callable[[Mask], F32], folds: Sequence[Ints]) -> list[F32]:
    """Each row's log-odds by a model of the other folds. `predict` scores the given rows, having learnt from the rest.

    `folds` has an array for each brick, as has the result; `predict` sees the rows of all the bricks together.
    """
    fold = np.concatenate(folds)
    odds = np.empty(len(fold), np.float32)
    for number in np.unique(fold):
        odds[fold == number] = predict(fold == number)
    return np.split(odds, np.cumsum([len(each) for each in folds])[:-1])

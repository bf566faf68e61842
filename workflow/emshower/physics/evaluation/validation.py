"""What a model keeps of its validation bricks, for the runs whose own bricks have no truth."""

from collections.abc import Iterable

import numpy as np

from emshower.data.models import Validation
from emshower.data.results import Reconstruction
from emshower.data.tracks import Truth
from emshower.physics.evaluation.figures import curves, figures
from emshower.physics.evaluation.tally import tally_brick

# The model's energies and confidences are fitted to these bricks too, so only figures of the tracks are kept.
KEPT = ("bricks", "showers", "found", "completeness", "roc_auc", "average_precision", "track_precision", "track_recall")


def validation_of(bricks: Iterable[tuple[Truth, Reconstruction]]) -> Validation | None:
    if not (tallies := [tally_brick(Truth(truth.shower), result) for truth, result in bricks]):
        return None
    every = figures(tallies, resample=False)
    tables = {name: {key: np.array(own) for key, own in table.items()} for name, table in curves(tallies).items()}
    return Validation({key: float(value) for key, value in every.items() if key.removesuffix("_error") in KEPT}, tables)

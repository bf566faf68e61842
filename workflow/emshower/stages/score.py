"""Features -> each chained track's probability of belonging to a shower."""

from emshower.data.errors import InputError
from emshower.data.links import Chains, Features, Scores
from emshower.formats import store
from emshower.formats.model import load_track_model
from emshower.physics.tracking.scoring import score_tracks
from emshower.stages.bricks import in_turn, opened
from emshower.stages.job import Job, note


def run(job: Job) -> None:
    model = load_track_model(job.input("model"))
    with opened(job, "chains", "features") as (chains, features):

        def scores(index: int) -> Scores | InputError:
            own = chains.brick(index, "chains", Chains), features.brick(index, "features", Features)
            try:
                return score_tracks(*own, model, job.settings.score)
            except InputError as refusal:
                return refusal

        refusals = []
        with store.create(job.output("scores"), "scores", job.provenance) as writer:
            # A brick that the model does not suit is left out, and the others in its file go on.
            for index, result in enumerate(in_turn(scores, len(chains), job.threads)):
                if isinstance(result, InputError):
                    refusals.append(result)
                    note(f"left out: {result}")
                    writer.put(f"bricks/{index}/refusal", str(result))
                else:
                    writer.put(f"bricks/{index}/scores", result)
            if len(refusals) == len(chains):
                raise refusals[0]

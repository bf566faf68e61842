"""Single jobs, on files made for them."""

from emshower.formats import store
from emshower.plots.comparisons import Clusterings
from emshower.stages import studies
from emshower.stages.job import Job


def test_a_sample_that_the_first_model_refuses_has_no_picture_of_clusterings_and_fails_no_job(tmp_path):
    scores, picture = tmp_path / "scores.h5", tmp_path / "clusterings.h5"
    with store.create(scores, "scores") as writer:
        writer.put("bricks/0", {"refusal": "it has another pitch"})
    studies.clusterings(Job(tmp_path, {"scores": [scores]}, {"clusterings": [picture]}, {}, {}, {}, 1, 1), "a")
    assert store.load(picture, "clusterings", Clusterings) is None

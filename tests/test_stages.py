"""Single jobs, on files made for them."""

from emshower.formats import store
from emshower.plots.comparisons import Clusterings
from emshower.report.record import run_times
from emshower.stages import studies
from emshower.stages.job import Job


def test_a_sample_that_the_first_model_refuses_has_no_picture_of_clusterings_and_fails_no_job(tmp_path):
    scores, picture = tmp_path / "scores.h5", tmp_path / "clusterings.h5"
    with store.create(scores, "scores") as writer:
        writer.put("bricks/0", {"refusal": "it has another pitch"})
    studies.clusterings(Job(tmp_path, {"scores": [scores]}, {"clusterings": [picture]}, {}, {}, {}, 1, 1), "a")
    assert store.load(picture, "clusterings", Clusterings) is None


def test_run_times_count_every_job_but_those_of_a_sample_that_has_left_the_run(tmp_path):
    for name in ("ingest/a", "ingest/gone", "wall1/collect_models", "calo_export/csv/a.hits.csv"):
        (path := tmp_path / f"benchmarks/{name}.tsv").parent.mkdir(parents=True, exist_ok=True)
        path.write_text("s\n2\n")
    jobs = {row["step"]: row["jobs"] for row in run_times(tmp_path, {"a"}, ())}
    assert jobs == {"ingest": 1, "collect_models": 1, "calo_export": 1}

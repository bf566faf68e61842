"""An edit changes the hash of the stages that import the edited module, and of no others."""

import pytest

from emshower import sources

SOURCES = {
    "stages/tracks.py": (
        "from demo.shared import LIMIT\n"
        "def first():\n    from demo.physics import near\n"
        "def second():\n    from demo.physics.far import far\n"
    ),
    "shared.py": "from demo.settings import RADIUS\nLIMIT = 1\n",
    "settings/__init__.py": "RADIUS = 200\n",
    "physics/near.py": '"""Module."""\ndef near():\n    """Words."""\n    return 3  # why\n',
    "physics/far.py": "def far():\n    from demo.physics.deep import DEPTH\n    return 4\n",
    "physics/deep.py": "DEPTH = 5\n",
    "unused.py": "SPARE = 6\n",
}


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("# why", "# because\n\n", set()),
        ("Words.", "Other words.", set()),
        ("SPARE = 6", "SPARE = 7", set()),
        ("RADIUS = 200", "RADIUS = 300", set()),
        ("return 3", "return 30", {"first"}),
        ("return 4", "return 40", {"second"}),
        ("DEPTH = 5", "DEPTH = 50", {"second"}),
        ("LIMIT = 1", "LIMIT = 2", {"first", "second"}),
    ],
)
def test_edit(tmp_path, old, new, changed):
    def hashes(edit):
        for name, text in SOURCES.items():
            (tmp_path / "demo" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "demo" / name).write_text(edit(text))
        every, module = sources.modules.__wrapped__(tmp_path, tmp_path / "demo"), "demo.stages.tracks"
        reached = {stage: sources.imported(every, module, [module], [stage]) for stage in ("first", "second")}
        return {stage: sources.digest(every, names) for stage, names in reached.items()}

    before, after = hashes(str), hashes(lambda text: text.replace(old, new))
    assert {stage for stage in before if before[stage] != after[stage]} == changed

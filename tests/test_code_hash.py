"""An edit changes the hash of the stages that import the edited module, and of no others."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from emshower import sources
from emshower.cache import kernel_cache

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


def test_every_way_into_the_physics_uses_the_keyed_cache_and_clears_old_folders(tmp_path):
    for age in range(1, 7):
        (old := tmp_path / f"emshower/kernels-{age}").mkdir(parents=True)
        os.utime(old, (0, 10**9 - age))
    own = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"} | {
        "XDG_CACHE_HOME": str(tmp_path)
    }
    code = "import numba; from emshower.physics.compute.kernels import each; print(numba.config.CACHE_DIR)"
    used = Path(subprocess.check_output([sys.executable, "-c", code], env=own, text=True).strip())
    assert used == tmp_path / "emshower" / kernel_cache().name
    assert {path.name for path in used.parent.glob("kernels-*")} == {used.name, "kernels-1", "kernels-2", "kernels-3"}

"""An edit changes the hash of exactly the stages that can reach it."""

import pytest

from emshower.plan.code import stage_hashes

SOURCES = {
    "stages/first.py": "from demo.physics import near\ndef run(job):\n    return near()\n",
    "stages/second.py": "from demo import physics\ndef run(job):\n    return physics.far()\n",
    "stages/third.py": "def run(job):\n    from demo.readers import read\n    return read(job)\n",
    "physics.py": (
        '"""Module."""\nLIMIT = 1\n'
        'def near():\n    """Words."""\n    return shared() + LIMIT  # why\n'
        "def far():\n    return shared() * 2\n"
        "def shared():\n    return 3\n"
        "def unused():\n    return 4\n"
    ),
    "readers/__init__.py": "import importlib\ndef read(name):\n    return importlib.import_module(name)\n",
    "readers/text.py": "SEPARATOR = ','\n",
}


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("# why", "# because\n\n", set()),
        ("Words.", "Other words.", set()),
        ("return 4", "return 5", set()),
        ("LIMIT = 1", "LIMIT = 2", {"first"}),
        ("* 2", "* 3", {"second"}),
        ("return 3", "return 30", {"first", "second"}),
        ("LIMIT = 1", "LIMIT = 1\nprint()", {"first", "second"}),
        ("','", "';'", {"third"}),
    ],
)
def test_edit(tmp_path, monkeypatch, old, new, changed):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def hashes(edit):
        for name, text in SOURCES.items():
            (tmp_path / "demo" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "demo" / name).write_text(edit(text))
        return stage_hashes(tmp_path / "demo")

    before, after = hashes(str), hashes(lambda text: text.replace(old, new))
    assert {stage for stage in before if before[stage] != after[stage]} == changed

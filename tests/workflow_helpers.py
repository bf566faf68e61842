"""Running `emshower` as a user does, and reading what it made."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

COMMAND = [sys.executable, "-m", "emshower.cli"]
CHECKOUT = Path(__file__).resolve().parents[1]
HOSTILE = "</script><img src=x onerror=window.hit=1><a href='x'>$\\frac$ &amp; é"
NAME = "a\"' onclick=window.hit=1 $\\frac$ &lt;b&gt; é"  # a sample's name can hold no angle brackets
BEAM = 12  # GeV


class Run(NamedTuple):
    words: list[str]
    status: int
    stdout: str
    stderr: str

    @property
    def out(self):
        return Path(self.words[self.words.index("--out") + 1])

    def json(self, name):
        return json.loads((self.out / name).read_text())

    def planned(self, *more, **options):
        """The jobs that the same command would run with more words, as `rule` or `rule:sample`."""
        text = emshower(*self.words, *more, "--", "--dry-run", **options).stdout
        jobs = re.findall(r"^( *)(?:local)?rule (\w+):\n((?:\1    .*\n)*)", text, re.MULTILINE)
        named = [(rule, re.search(r"wildcards: .*sample=([^,\n]+)", body)) for _, rule, body in jobs if rule != "all"]
        return sorted(f"{rule}:{sample[1]}" if sample else rule for rule, sample in named)

    def one_line(self):
        """The message of a run that failed as it should."""
        assert self.status == 1
        (line,) = self.stderr.splitlines()
        return line


def emshower(*words, check=True, **options):
    words = list(map(str, words))
    done = subprocess.run([*COMMAND, *words], capture_output=True, text=True, timeout=900, **options)
    assert not check or done.returncode == 0, done.stderr
    return Run(words, done.returncode, done.stdout, done.stderr)


def tiny_bricks(name, role="test", count=1, **changes):
    from emshower.config import load
    from emshower.scenarios import simulate

    return list(simulate(load({"simulate": {"scenario": "tiny", "bricks": count, **changes}}), role, name))


def write_bricks(path, role="test", count=1):
    from emshower.formats.tracks.native import write_native

    write_native(path, tiny_bricks(path.stem, role, count), {})
    return path


def datasets(path):
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        return {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}


def assert_same_arrays(first, second):
    a, b = datasets(first), datasets(second)
    assert a and a.keys() == b.keys()
    for name in a:
        np.testing.assert_array_equal(a[name], b[name], name)


def assert_same_result(result, path):
    """What `emshower.reconstruct` returned, against a file in reco/."""
    stored = datasets(path)
    columns = {"tracks/score": result.score, "tracks/shower": result.shower}
    for name, column in (
        columns | {f"showers/{key}": value for key, value in result.showers._asdict().items()}
    ).items():
        np.testing.assert_array_equal(column, stored[name], name)

"""How the workflow copes with many bricks: planning for 1,000 of them, and a whole run of 200 small ones.

python benchmarks/scale.py [--planned 1000] [--run 200] [--cores 2]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from emshower.cache import use_kernel_cache
from emshower.config import load


def write_bricks(folder: Path, role: str, count: int) -> list[Path]:
    from emshower.formats.tracks.native import write_native
    from emshower.scenarios import simulate

    paths = []
    for brick in simulate(load({"simulate.scenario": "demo", "simulate.bricks": count}), role, role):
        paths.append(folder / f"{role}_{brick.number}.h5")
        write_native(paths[-1], [brick._replace(number=0)], {})
    return paths


def timed(*words: object) -> float:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "emshower.cli", "run", *map(str, words)], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr[-2000:])
    return time.perf_counter() - start


def disk_use(out: Path) -> Counter[str]:
    """Bytes of each kind of file that there is one of for each brick."""
    sizes: Counter[str] = Counter()
    for path in out.glob("work/*/*.h5"):
        sizes[f"work/*/{path.name}"] += path.stat().st_size
    sizes["reco/*.h5"] = sum(path.stat().st_size for path in out.glob("reco/*.h5"))
    return sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--planned", type=int, default=1000, help="bricks in the dry run")
    parser.add_argument("--run", type=int, default=200, help="bricks in the real run")
    parser.add_argument("--cores", type=int, default=2)
    arguments = parser.parse_args()
    use_kernel_cache()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        bricks = write_bricks(folder, "test", arguments.run)
        timed(bricks[0], "--train", *write_bricks(folder, "train", 6), "--out", folder / "trained")
        options = ["--model", folder / "trained" / "model", "--cores", arguments.cores]

        links = [folder / f"link_{number}.h5" for number in range(arguments.planned)]
        for link in links:
            link.symlink_to(bricks[0])
        seconds = timed(*links, *options, "--out", folder / "planned", "--", "--dry-run", "--quiet")
        print(f"dry run of {len(links):,} bricks: {seconds:.1f} s")

        for label in ("run", "idle rerun"):
            seconds = timed(*bricks, *options, "--out", folder / "run")
            print(f"{label} of {len(bricks):,} bricks on {arguments.cores} cores: {seconds:.1f} s")

        given = sum(path.stat().st_size for path in bricks)
        print(f"disk per brick, whose input has {given / len(bricks) / 1e6:.2f} MB:")
        for kind, size in disk_use(folder / "run").most_common():
            print(f"  {kind:22}{size / len(bricks) / 1e6:7.2f} MB{size / given:7.2f} x the input")


if __name__ == "__main__":
    main()

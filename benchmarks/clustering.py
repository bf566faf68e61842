"""Time the estimators against quitefastmst plus a cut and scikit-learn's DBSCAN, and check that clusters agree.

python benchmarks/clustering.py [--sizes 1000 1000000] [--threads 2]

It prints a Markdown table, and fails if any clusters differ or a target is missed.
"""

import argparse
import functools
import sys
import time
from collections.abc import Callable

import numpy as np
import quitefastmst
import sklearn.cluster
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from emshower.data.arrays import F64, Ints
from emshower.estimators import DBSCAN, SpanningTree
from emshower.physics.clustering.groups import renumber
from emshower.physics.compute import kernels

MIN_SAMPLES = 5
# Each gives a typical point in a cluster about ten neighbours.
BOUNDS = {3: 0.65, 5: 1.25}


def clusters_in_noise(count: int, axes: int) -> F64:
    """Gaussian clusters of about 500 points and unit width, with a tenth of the points as noise, in random order."""
    rng = np.random.default_rng([count, axes])
    side = 12 * (count / 500) ** (1 / axes)
    centres = rng.uniform(0, side, (max(1, count // 500), axes))
    points = centres[rng.integers(len(centres), size=count)] + rng.normal(size=(count, axes))
    noise = rng.random(count) < 0.1
    points[noise] = rng.uniform(0, side, (noise.sum(), axes))
    return points


def tree_and_cut(points: F64, bound: float) -> Ints:
    lengths, ends = quitefastmst.mst_euclid(points)
    a, b = ends[lengths <= bound].T
    return connected_components(coo_array((np.ones(len(a)), (a, b)), shape=(len(points),) * 2), directed=False)[1]


def best_times(runs: list[Callable[[], Ints]], seconds: float, clock: Callable[[], float]) -> tuple[list[float], bool]:
    """Each run's least time, taking turns at least twice and for about `seconds`, and whether their clusters agree."""
    best, turns, deadline = [np.inf] * len(runs), 0, time.monotonic() + seconds
    labels = {}
    while turns < 2 or time.monotonic() < deadline:
        for place, run in enumerate(runs):
            start = clock()
            labels[place] = run()
            best[place] = min(best[place], clock() - start)
        turns += 1
    return best, np.array_equal(renumber(labels[0]), renumber(labels[1]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10**3, 10**4, 10**5, 10**6])
    parser.add_argument("--threads", type=int, default=kernels.threads(), help="for every contender")
    parser.add_argument("--seconds", type=float, default=1.0, help="how long to repeat each comparison")
    parser.add_argument("--cpu", action="store_true", help="count processor time, for a machine that is shared")
    arguments = parser.parse_args()
    kernels.set_threads(arguments.threads)
    quitefastmst.omp_set_num_threads(arguments.threads)
    clock = time.process_time if arguments.cpu else time.perf_counter

    print("| Task | Axes | Points | Rival (ms) | emshower (ms) | Ratio | Target | Same clusters |")
    print("|---|--:|--:|--:|--:|--:|--:|---|")
    passed = True
    for axes, bound in BOUNDS.items():
        for count in arguments.sizes:
            points = clusters_in_noise(count, axes)
            # scikit-learn's threads cost it about 10 ms to start, so it gets them only where they pay.
            jobs = arguments.threads if count >= 10**4 else None
            rival_dbscan = sklearn.cluster.DBSCAN(bound, min_samples=MIN_SAMPLES, n_jobs=jobs)
            tasks = {
                "tree and cut": (2, functools.partial(tree_and_cut, bound=bound), SpanningTree(bound)),
                "DBSCAN": (10, rival_dbscan.fit_predict, DBSCAN(bound, min_samples=MIN_SAMPLES)),
            }
            for task, (target, rival, estimator) in tasks.items():
                runs = [functools.partial(run, points) for run in (rival, estimator.fit_predict)]
                (theirs, ours), same = best_times(runs, arguments.seconds, clock)  # type: ignore[arg-type]
                passed &= same and theirs >= target * ours
                figures = f"{theirs * 1e3:,.2f} | {ours * 1e3:,.2f} | {theirs / ours:.1f} | {target}"
                print(f"| {task} | {axes} | {count:,} | {figures} | {'yes' if same else 'NO'} |", flush=True)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())

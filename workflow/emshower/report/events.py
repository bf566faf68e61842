"""Choose the calorimeter events that the report draws."""

from collections.abc import Iterator

import numpy as np

from emshower.data.hits import Events, Trees
from emshower.formats.hits.results import read_clustering
from emshower.formats.tables.table import joined_chunks
from emshower.plots.calorimeter import EventView
from emshower.plots.colours import PALETTE
from emshower.plots.description import Frame, matched
from emshower.report.folder import RunFolder

MOST_EVENTS = 12


def event_view(run: RunFolder, most_hits: int) -> EventView:
    """The first events of the first samples, as many as `most_hits` allows."""
    figures = run.summary["calorimeter"]
    samples = list(figures)[:MOST_EVENTS]
    titles: list[str] = []
    hits, clusters, branches, held = [], [], [], 0
    for sample in samples:
        for title, own, groups, tree in _events(run, sample, MOST_EVENTS // len(samples), most_hits // len(samples)):
            hits.append({**own, "event": np.full(own.size, len(titles))})
            clusters.append({**groups, "event": np.full(groups.size, len(titles))})
            tree |= {"a": tree["a"] + held, "b": tree["b"] + held, "event": np.full(tree.size, len(titles))}
            branches.append(tree)
            titles.append(title)
            held += own.size
    total = sum(each["events"] for each in figures.values())
    sampling = f"Sampled: {len(titles)} of {total:,} events, the first of their samples." if len(titles) < total else ""
    table = Frame(joined_chunks(hits))
    if (table["truth"] < 0).all():
        del table["truth"]
    return EventView(titles, table, Frame(joined_chunks(clusters)), Frame(joined_chunks(branches)), sampling)


def _events(run: RunFolder, sample: str, count: int, most_hits: int) -> Iterator[tuple[str, Frame, Frame, Frame]]:
    """Each event's title, hits, clusters and branches. Of a first event that is too large, a slice in x is given."""
    with run.work(sample, "events") as first, run.work(sample, "trees") as second:
        events, trees = first.get("events", Events), second.get("trees", Trees)
    with run.work(sample, "particles") as truths:
        particle = truths.get("particle", np.ndarray)
    result = read_clustering(run.file("reco", sample))
    every = Frame({name: getattr(result.clusters, name) for name in ("x", "y", "z", "cluster", "energy", "hits")})
    for event in range(min(count, len(events.number))):
        span, tree = events.span(event), trees.of(event)
        if event and span.stop > most_hits:
            return
        row, (x, y, z) = events.row[span], events.position[span].T
        clusters = every.take(result.clusters.event == events.number[event])
        hits = Frame(x=x, y=y, z=z, cluster=result.cluster[row], truth=np.full(len(x), -1))
        hits |= {
            "energy": clusters["energy"][hits["cluster"]],
            "precluster": matched(result.precluster[row], hits["cluster"]),
        }
        if particle is not None:
            number = np.where(particle[span] < 0, -1, np.unique(particle[span], return_inverse=True)[1])
            hits["truth"] = matched(number, hits["cluster"])
        branches = Frame(a=tree.a, b=tree.b, kept=hits["precluster"][tree.a] == hits["precluster"][tree.b])
        title = f"{sample}, event {events.number[event]}"
        if hits.size > most_hits:
            title += f" (sampled: the {most_hits:,} of {hits.size:,} hits nearest the median x)"
            kept = np.argsort(np.abs(x - np.median(x)), kind="stable")[:most_hits]
            new_row = np.full(hits.size, -1)
            new_row[kept] = np.arange(most_hits)
            branches |= {"a": new_row[tree.a], "b": new_row[tree.b]}
            hits, branches = hits.take(kept), branches.take((branches["a"] >= 0) & (branches["b"] >= 0))
        yield title, hits, clusters.take(slice(len(PALETTE))), branches

"""Plots of the showers and neutrino events that were injected into the user's bricks."""

from collections.abc import Mapping, Sequence

from emshower.plots.description import Chart, Choice, Panel, stacked
from emshower.plots.quality import Rows, efficiency_panel, response_panel

_BARS = "Bars are 68 % intervals for shares, and 68 % ranges for energy."


def injection_chart(samples: Mapping[str, Rows]) -> Chart:
    """`samples` holds the rows of each sample's injection table."""
    caption = f"Library showers added to your own bricks. {_BARS}"
    panels = _panels(samples, ("found", "recovered"), "showers")
    return Chart("injection", "Injected showers", caption, panels, choice=Choice("sample", dict(enumerate(samples))))


def injected_event_chart(samples: Mapping[str, Rows]) -> Chart:
    caption = f"Library neutrino events added to your own bricks, along their beam and at all depths. {_BARS}"
    panels, choice = (
        _panels(samples, ("located", "identified"), "electrons"),
        Choice("sample", dict(enumerate(samples))),
    )
    return Chart("injection_events", "Electrons of injected neutrino events", caption, panels, choice=choice)


def _panels(samples: Mapping[str, Rows], shares: Sequence[str], counted: str) -> list[Panel]:
    variables = [
        name for name in ("energy", "depth") if any(row["against"] == name for rows in samples.values() for row in rows)
    ]
    each = [
        [
            *(efficiency_panel(rows, against, shares, counted) for against in variables),
            *(response_panel(rows, against, counted) for against in variables),
        ]
        for rows in samples.values()
    ]
    return [
        own[0]._replace(
            layers=[
                layers[0]._replace(table=stacked("sample", [layer.table for layer in layers]))
                for layers in zip(*(panel.layers for panel in own), strict=True)
            ]
        )
        for own in zip(*each, strict=True)
    ]

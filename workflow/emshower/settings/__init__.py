"""Every config key, with its type, range, unit, default and meaning. `make docs` writes the schema from these."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from emshower.settings import reconstruction
from emshower.settings.calorimeter import CalorimeterSettings
from emshower.settings.detector import Detector
from emshower.settings.mixes import IdentityTraining, NetworkTraining
from emshower.settings.reading import InputSettings, LimitSettings, TileSettings
from emshower.settings.selection import SelectionSettings
from emshower.settings.simulation import Geant4Settings, InjectSettings, Scenario
from emshower.settings.types import MB, Auto, Count, NotNegative, Section

EXPORT_SUFFIXES = {
    "csv": ".showers.csv",
    "root": ".root",
    "parquet": ".tracks.parquet",
    "parquet_showers": ".showers.parquet",
    "members": ".members.csv",
    "fedra": ".Shower.root",
    "kaggle": ".kaggle.csv",
    "coursera": ".coursera.csv",
    "codalab": ".predict",
}
HIT_EXPORT_SUFFIXES = {
    "csv": (".hits.csv", ".clusters.csv"),
    "root": (".root",),
    "parquet": (".hits.parquet", ".clusters.parquet"),
}


class JobSettings(Section):
    """How cores are shared between jobs. No result depends on it."""

    max_threads: Count = 8
    "The most threads that one job gets."
    large_sample: Annotated[NotNegative, MB] = 100
    "Size on disk from which a sample's jobs get `max_threads`. Smaller samples run side by side."
    tile_job: Annotated[float, Meta(gt=0), MB] = 400
    "Size on disk of the part of a large brick that one job reconstructs, tile after tile."
    clear: bool = False
    "Delete a large brick's cells and its tiles' results as soon as the run no longer needs them."


class ReportSettings(Section):
    """How much report.html holds; the defaults keep it under 20 MB. No result depends on it."""

    figures: bool | Auto = "auto"
    "Write the figures to figures/ as PDF and PNG (`--figures`). `auto` does so in the demo only."
    bricks: Count = 20
    "The most bricks in the event display. `emshower show` opens any other."
    tracks: Annotated[int, Meta(ge=1000)] = 160_000
    "The most base tracks in the event display, over all its bricks. Each takes about 36 bytes."
    brick_tracks: Annotated[int, Meta(ge=100)] = 30_000
    "The most base tracks drawn of one brick, also by `emshower show`. More make the slider slower."
    showers: Count = 1200
    "The most showers with projections and profiles. The display holds fewer bricks to stay below it."
    rows: Annotated[int, Meta(ge=1000)] = 20_000
    "The most rows in the table of showers, and the most films that are plotted."
    hits: Annotated[int, Meta(ge=100)] = 20_000
    "The most calorimeter hits drawn, over all the events shown."


class Settings(Section, kw_only=True):
    """emshower's config."""

    samples: str | None = None
    "Path of the sample sheet (`--samples`). `null` is config/samples.tsv, which holds the demo."
    results: Annotated[str, Meta(min_length=1)] = "results"
    "The output folder (`--out`)."
    relative_to: str | None = None
    "The folder where relative paths in the config and the sheet begin. `null` is where the run was started."
    pretrained: str | None = None
    "The model/ folder of an earlier run, to use instead of training (`--model`)."
    start_from: Literal["given", "none", "known"] = "given"
    "The origins that reconstruction is told: the sample's table (`given`), `none`, or that or the truth (`known`)."
    export: tuple[Literal[*EXPORT_SUFFIXES], ...] = ()  # type: ignore[valid-type]
    "Further formats to write each result in, under export/ (`--export`)."
    export_columns: tuple[str, ...] = ()
    "Further columns of the input for the exports of tracks to carry, such as `[s.eW, s.eP]`."
    skip: dict[str, str] = field(default_factory=dict)
    "Samples to leave out, each with a reason that the summary shows. `emshower run` adds those that fail."
    studies: tuple[str, ...] | None = None
    """What to make besides the showers: any of `comparisons` (`methods` is `--compare`); `origins`, a run from the true
    origins beside the blind one; `injection`; `false_rate`. `null` is `[metric, origins]` in the demo, or else none."""
    scan: dict[str, Annotated[list[Any], Meta(min_length=1)]] = field(default_factory=dict)
    "Values to try in every combination, such as `{cluster.radius: [200, 300]}` (`--scan`)."
    comparisons: dict[Annotated[str, Meta(pattern=r"^\w+$")], dict[str, dict[str, Any]]] = field(default_factory=dict)
    "Named sets of named variants, each with the keys that it changes. One is made when `studies` names it."
    scenarios: dict[str, dict[str, Any]] = field(default_factory=dict)
    "Named sets of `simulate` keys; add your own under any name. One called `base` changes all the others."
    seed: Annotated[int, Meta(ge=0, le=2**31 - 1)] = 1
    "Seeds every random number. A sample's numbers depend on this and its name alone."
    detector: Detector
    input: InputSettings = InputSettings()
    selection: SelectionSettings = SelectionSettings()
    limits: LimitSettings = LimitSettings()
    tiles: TileSettings = TileSettings()
    films: reconstruction.FilmSettings = reconstruction.FilmSettings()
    align: reconstruction.AlignSettings = reconstruction.AlignSettings()
    neighbours: reconstruction.NeighbourSettings = reconstruction.NeighbourSettings()
    chains: reconstruction.ChainSettings = reconstruction.ChainSettings()
    model: reconstruction.ModelSettings = reconstruction.ModelSettings()
    score: reconstruction.ScoreSettings = reconstruction.ScoreSettings()
    cluster: reconstruction.ClusterSettings = reconstruction.ClusterSettings()
    refine: reconstruction.RefineSettings = reconstruction.RefineSettings()
    showers: reconstruction.ShowerSettings = reconstruction.ShowerSettings()
    energy: reconstruction.EnergySettings = reconstruction.EnergySettings()
    calibrate: reconstruction.CalibrateSettings = reconstruction.CalibrateSettings()
    simulate: Scenario
    inject: InjectSettings = InjectSettings()
    geant4: Geant4Settings = Geant4Settings()
    identity: IdentityTraining = IdentityTraining()
    network: NetworkTraining = NetworkTraining()
    calorimeter: CalorimeterSettings = CalorimeterSettings()
    report: ReportSettings = ReportSettings()
    jobs: JobSettings = JobSettings()

    def reading(self) -> InputSettings:
        """`input`, with what it takes from the detector filled in."""
        return replace(self.input, pitch=self.detector.cell.pitch()) if self.input.pitch == "auto" else self.input

"""One run of the workflow: its config, samples, models and variants, and the files that follow from them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from emshower.config import RESOURCES, ROOT, Config, defaults, load, merged, preset
from emshower.data.errors import InputError
from emshower.formats.sources import sample_files
from emshower.plan import pretrained
from emshower.plan.sheet import read_sheet
from emshower.plan.variants import MAIN, Changes, Variants, scan_variants

_FILES = {
    "ingest": "work/{}/stack.h5",
    "truth": "work/{}/truth.h5",
    "align": "work/{}/alignment.h5",
    "neighbours": "work/{}/links.h5",
    "chains": "work/{}/chains.h5",
    "features": "work/{}/features.h5",
    "score": "work/{}/scores.h5",
    "cluster": "work/{}/cores.h5",
    "showers": "reco/{}.h5",
}
_MODEL_FILES = {"train_tracks": "tracks.h5", "train_showers": "showers.h5"}


class Plan:
    """Everything here follows from the config and the sample sheet, without reading any tracks."""

    def __init__(self, overrides: Mapping[str, Any], start: Path) -> None:
        """Relative paths in the config and the sheet begin at `start`, unless `relative_to` says otherwise."""
        self.start = start = start / (overrides.get("relative_to") or "")
        self._recorded: Config = {}
        self.config = self._load(dict(overrides))
        self.folder = (start / self.config["results"]).resolve()
        self.pretrained = self.config["pretrained"] and (start / self.config["pretrained"]).resolve()

        sheet = start / self.config["samples"] if self.config["samples"] else ROOT / "config" / "samples.tsv"
        self.sheet = read_sheet(sheet, self.config, start)
        self.samples = {name: row for name, row in self.sheet.items() if name not in self.config["skip"]}
        self.bricks = [row.name for row in self.samples.values() if (row.kind, row.role) == ("bricks", "test")]
        self.calorimeter = [row.name for row in self.samples.values() if row.kind == "calorimeter"]

        self.calibration_sample: dict[str, str] = {}
        self._training: dict[str, dict[str, list[str]]] = {}
        self._sources: dict[str, str] = {}
        self._listings: dict[str, list[Path]] = {}
        trained = (row.group for row in self.samples.values() if row.kind == "bricks" and row.role != "test")
        self.groups = list(dict.fromkeys([self.group_of(name) for name in self.bricks] or map(_folder, trained)))
        for group in [] if self.pretrained else self.groups:
            self._training[group] = self._training_samples(group) or self._self_calibration(group)

        with_origins = [self.samples[name].origins is not None for name in self.bricks]
        same = {"given": "none"} if not any(with_origins) else {"known": "given"} if all(with_origins) else {}
        self.variants = Variants(self.config, same)
        self.comparisons = {study: self._add(each) for study, each in self._studies(any(with_origins)).items()}

    def _load(self, overrides: Config) -> Config:
        if isinstance(overrides.get("detector"), str):
            name = overrides.pop("detector")
            chosen = preset(name, self.start)
            overrides = merged(chosen, overrides)
        config = load(overrides)
        if config["pretrained"]:
            folder = self.start / config["pretrained"]
            self._recorded = pretrained.recorded_settings(folder)
            pretrained.refuse_contradictions(self._recorded, self._with_library_paths(overrides), folder)
            config = load(merged(self._recorded, overrides))
        return self._with_library_paths(config)

    def _with_library_paths(self, config: Config) -> Config:
        """`config` with the user's own libraries by their full paths, since jobs run in the output folder."""
        config = merged({}, config)
        for key in ("library", "muon_library"):
            name = config.get("detector", {}).get(key)
            if name and not (RESOURCES / name).is_file() and (self.start / name).is_file():
                config["detector"][key] = str((self.start / name).resolve())
        return config

    def _studies(self, origins_given: bool) -> dict[str, dict[str, Changes]]:
        """The comparisons that can be made: those with a trained model must leave its settings alone."""
        asked = self.config["studies"]
        known = "known" if "origins" in asked else "given"
        origins = {"known_origins": {"start_from": known}, "unknown_origins": {"start_from": "none"}}
        studies = {**self.config["comparisons"], "origins": origins, "scan": scan_variants(self.config["scan"])}
        for name in asked:
            if not studies.get(name) and name not in ("injection", "false_rate"):
                raise InputError(f"config: studies: no study is called {name}; see config/README.md")
        implied = {"origins": origins_given, "scan": self.config["scan"]}
        self.studies = list(dict.fromkeys([*asked, *(name for name, wanted in implied.items() if wanted)]))
        for study, variants in list(studies.items()):
            try:
                for changes in variants.values() if self.pretrained else ():
                    pretrained.refuse_contradictions(self._recorded, changes, self.pretrained)
            except InputError:
                if study in self.studies:
                    raise
                del studies[study]
        return studies

    def _add(self, variants: dict[str, Changes]) -> dict[str, str]:
        return {name: self.variants.add(name, changes) for name, changes in variants.items()}

    def _training_samples(self, group: str) -> dict[str, list[str]]:
        """The group's own training and validation samples, or else those of no group; empty if the sheet has none."""
        for wanted in (group, ""):
            rows = [row for row in self.sheet.values() if row.kind == "bricks" and _folder(row.group) == wanted]
            if any(row.role == "train" for row in rows):
                usable = [row for row in rows if row.name in self.samples]
                roles = {role: [row.name for row in usable if row.role == role] for role in ("train", "validation")}
                if not roles["train"]:
                    raise InputError("none of the training samples can be used")
                return roles
        return {}

    def _self_calibration(self, group: str) -> dict[str, list[str]]:
        """Add the two samples that `calibrate` makes for the group."""
        members = [name for name in self.bricks if self.group_of(name) == group]
        if not members:
            raise InputError("the sample sheet has validation samples but none to train on or to reconstruct")
        chosen = self.config["calibrate"]["sample"]
        if chosen is not None and chosen not in self.bricks:
            raise InputError(f"calibrate.sample: {chosen} is not a usable sample; choose one such as {members[0]}")
        self.calibration_sample[group] = chosen if chosen in members else members[0]
        names = {role: f"calibration-{group.replace('/', '-')}{role}" for role in ("train", "validation")}
        for role, name in names.items():
            if name in self.sheet:
                raise InputError(f"the sample name {name} is needed for self-calibration; rename that sample")
            like = self.samples[self.calibration_sample[group]]
            self.samples[name] = like._replace(name=name, path=None, role=role, origins=None)
            self._sources[name] = f"calibration/{group}{role}.h5"
        return {role: [name] for role, name in names.items()}

    def group_of(self, sample: str) -> str:
        """The folder below model/ that holds the sample's model."""
        return "" if self.pretrained else _folder(self.samples[sample].group)

    def settings(self, variant: str = MAIN, sample: str | None = None) -> Config:
        config = self.samples[sample].config if sample else self.config
        config = merged(config, self.variants.changes[variant]) if variant else config
        # The column names and units in `input` describe the user's files, not the ones that the workflow makes.
        return {**config, "input": defaults()["input"]} if sample and not self.samples[sample].path else config

    def source(self, sample: str) -> str:
        """The file or folder that the sample's tracks come from."""
        return str(self.samples[sample].path or self._sources.get(sample, f"simulated/{sample}.h5"))

    def source_files(self, sample: str) -> list[Path]:
        if sample not in self._listings:
            path = self.samples[sample].path
            self._listings[sample] = sample_files(path) if path else [Path(self.source(sample))]
        return self._listings[sample]

    def file(self, step: str, sample: str, variant: str = MAIN) -> str:
        """The file that `step` makes for the sample; "truth" is the second file of `ingest`."""
        return self.variants.owner(variant, "ingest" if step == "truth" else step) + _FILES[step].format(sample)

    def model_file(self, step: str, group: str, variant: str = MAIN) -> str:
        owner = MAIN if self.pretrained else self.variants.owner(variant, step)
        return f"{owner}model/{group}{_MODEL_FILES[step]}"

    def training_files(self, step: str, role: str, group: str, variant: str) -> list[str]:
        return [self.file(step, sample, variant) for sample in self._training[group][role]]

    def model_samples(self, group: str) -> list[str]:
        """The user's samples that the group's model is made from."""
        if group in self.calibration_sample:
            return [self.calibration_sample[group]]
        return [sample for samples in self._training.get(group, {}).values() for sample in samples]

    def described(self, study: str) -> dict[str, dict[str, Any]]:
        """Each variant of a comparison: the keys that it changes, and the folder that holds its reco/."""
        variants = self.variants
        return {
            name: {"changes": variants.changes[variant], "folder": variants.owner(variant, "showers")}
            for name, variant in self.comparisons[study].items()
        }

    def evaluation(self, variant: str) -> str:
        return f"{self.variants.owner(variant, 'showers')}evaluation.json"

    def submission(self, step: str, sample: str, variant: str) -> str:
        """The cluster job that a step belongs to. A sample that a model is trained on waits for it halfway."""
        feeds_model = self.samples[sample].role != "test" or sample in self.calibration_sample.values()
        late = step in ("score", "cluster", "showers")
        name = "brick" if not feeds_model else "showers" if late else "tracks"
        return f"{name}-{list(self.variants.changes).index(variant)}" if variant else name


def _folder(group: str) -> str:
    return f"{group}/" if group else ""

"""One run of the workflow: its settings, samples, models and variants."""

import functools
import json
import os
from pathlib import Path

from msgspec.structs import replace

from emshower import config, model, steps
from emshower.config import ROOT, Changes
from emshower.data.errors import InputError
from emshower.formats.sources import sample_files
from emshower.plan.journal import Record
from emshower.plan.sheet import Entry, read_sheet
from emshower.plan.variants import MAIN, add_variant, studies
from emshower.settings import HIT_EXPORT_SUFFIXES, Settings
from emshower.settings.reading import InputSettings, TileSettings

MEASUREMENTS = ("injection", "false_rate")
ROLES = ("train", "validation")


class Plan:
    """Making one reads the config and the sample sheet alone. A model's own settings are read when first needed."""

    def __init__(self, changes: Changes, start: Path) -> None:
        """Relative paths in the config and the sheet begin at `start`, unless `relative_to` says otherwise."""
        self.changes, self.start = changes, start / str(changes.get("relative_to") or "")
        given = config.load(changes, start=self.start)
        # No shell expands the ~ of `--out=~/run`, or one in a YAML file.
        paths = {"results": given.results, "samples": given.samples, "pretrained": given.pretrained}
        given = replace(given, **{key: os.path.expanduser(path) for key, path in paths.items() if path})
        in_demo = given.studies is None and given.samples is None
        self.given = given = replace(given, studies=("metric", "origins")) if in_demo else given
        self.pretrained = (self.start / given.pretrained).resolve() if given.pretrained else None
        self.sheet = read_sheet(
            self.start / given.samples if given.samples else ROOT / "config/samples.tsv", self.start
        )
        self.samples = {name: entry for name, entry in self.sheet.items() if name not in given.skip}
        self.bricks = [name for name, entry in self.samples.items() if (entry.kind, entry.role) == ("bricks", "test")]
        self.calorimeter = [name for name, entry in self.samples.items() if entry.kind == "calorimeter"]
        self.simulated = [name for name, entry in self.samples.items() if entry.path is None]

        self.calibrated_on: dict[str, str] = {}
        trained = (entry.group for entry in self.samples.values() if entry.kind == "bricks")
        self.groups = list(dict.fromkeys([self.group_of(name) for name in self.bricks] or trained))
        to_train = [] if self.pretrained else self.groups
        self.training = {group: self._training_samples(group) or self._self_calibration(group) for group in to_train}

        self._origins = [self.samples[name].origins is not None for name in self.bricks]
        implied = {"origins": any(self._origins), "scan": given.scan}
        self.studies = list(dict.fromkeys([*(given.studies or ()), *(name for name in implied if implied[name])]))
        self.variants: dict[str, Changes] = {MAIN: {}}
        self.comparisons = {
            study: {name: add_variant(self.variants, name, changes) for name, changes in variants.items()}
            for study, variants in studies(given).items()
        }
        for name in self.studies:
            if not self.comparisons.get(name) and name not in MEASUREMENTS:
                raise InputError(f"config: studies: no study is called {name}; see config/README.md")
        self._settings: dict[tuple[str, str], Settings] = {}
        self._owners: dict[tuple[str, str, tuple[str, ...]], str] = {}
        self.source_files = functools.cache(self._source_files)

    def _training_samples(self, group: str) -> dict[str, list[str]]:
        """The group's own training and validation samples, or else those of no group; empty if the sheet has none."""
        for wanted in (group, ""):
            entries = [entry for entry in self.sheet.values() if (entry.kind, entry.group) == ("bricks", wanted)]
            if any(entry.role == "train" for entry in entries):
                roles = {role: [e.name for e in entries if e.role == role and e.name in self.samples] for role in ROLES}
                if not roles["train"]:
                    raise InputError("none of the training samples can be used")
                return roles
        return {}

    def _self_calibration(self, group: str) -> dict[str, list[str]]:
        """Add the two samples that `calibrate` makes for the group."""
        members, chosen = [name for name in self.bricks if self.group_of(name) == group], self.given.calibrate.sample
        if not members:
            raise InputError("the sample sheet has validation samples but none to train on or to reconstruct")
        if chosen is not None and chosen not in self.bricks:
            raise InputError(f"calibrate.sample: {chosen} is not a usable sample; choose one such as {members[0]}")
        self.calibrated_on[group] = like = chosen if chosen in members else members[0]
        names = {role: f"calibration-{group.replace('/', '-')}{role}" for role in ROLES}
        for role, name in names.items():
            if name in self.sheet:
                raise InputError(f"the sample name {name} is needed for self-calibration; rename that sample")
            self.samples[name] = self.samples[like]._replace(name=name, path=None, role=role, origins=None)
        return {role: [name] for role, name in names.items()}

    def check(self, libraries: bool = True) -> None:
        """Raise an InputError for what would stop a job later: a missing file, or a setting that cannot be had."""
        for entry in self.sheet.values():
            plates = self.settings(MAIN, entry).input.plates
            for path in (entry.path, entry.origins, plates and Path(plates)):
                if path and not path.exists():
                    raise InputError(f"{entry.place}: {path}: no such file or folder")
        for kind in self.given.export:
            if not (self.bricks or (self.calorimeter and kind in HIT_EXPORT_SUFFIXES)):
                remedy = f"hits are written as {', '.join(HIT_EXPORT_SUFFIXES)}" if self.calorimeter else "give a FILE"
                raise InputError(f"export: no sample of this run can be written as {kind}; {remedy}")
        for study in self.studies:
            for variant in self.comparisons.get(study, {}).values():
                self.settings(variant)
        simulated = [self.settings(MAIN, self.sheet[name]) for name in self.simulated if name not in self.calorimeter]
        if libraries and (simulated or self.training or (self.bricks and "injection" in self.studies)):
            self.library("library")
        if libraries and any(settings.simulate.muons for settings in simulated):
            self.library("muon_library")

    def inherited(self) -> list[str]:
        """The settings for reading files that come from the model, not from this run's config."""
        own, used = (dict(config.flattened(config.excerpt(each, ["input"]))) for each in (self.given, self.settings()))
        return [f"{key}={value}" for key, value in used.items() if value != own[key]]

    def library(self, key: str) -> Path:
        return config.library_path(self.settings().detector, key)

    @functools.cached_property
    def _recorded(self) -> Changes:
        return model.recorded_settings(self.pretrained) if self.pretrained else {}

    def settings(self, variant: str = MAIN, entry: Entry | None = None) -> Settings:
        """Those of a variant, for one sample or for all."""
        own = entry.changes if entry else {}
        if (key := (variant, json.dumps(own, default=str))) not in self._settings:
            place = entry.place if entry and own else variant.rstrip("/") or "config"
            layers = (self.changes, own, self.variants[variant])
            found = config.load(*layers, recorded=self._recorded, start=self.start, place=place)
            if self.pretrained:
                model.refuse_contradictions(
                    config.load(recorded=self._recorded), found, f"the model in {self.pretrained}"
                )
            self._settings[key] = found
        found = self._settings[key]
        if entry and entry.role != "test":
            found = replace(found, tiles=TileSettings())
        # The column names and units in `input` describe the user's files, not the ones that the workflow makes.
        return replace(found, input=InputSettings()) if entry and not entry.path else found

    def owner(self, variant: str, step: str, sample: str | None = None) -> str:
        """The variant that holds a step's files: the first whose settings agree with this one's up to that step."""
        if variant == MAIN or (self.pretrained and step.startswith("train")):
            return MAIN
        sections = () if step == "simulate" else steps.sections(step)
        if step in ("calibrate", "train_tracks", "train_showers"):
            sample = None  # these belong to a group
        if sample and sample not in self.sheet:
            sections += steps.sections("calibrate")  # which made this sample
        if sample in self.simulated:
            sections += ("seed",)
        if (key := (variant, step, sections)) not in self._owners:
            wanted = self._identity(*key)
            earlier = (each for each in self.variants if each in (MAIN, variant) or self._asked(each))
            self._owners[key] = next(each for each in earlier if self._identity(each, step, sections) == wanted)
        return self._owners[key]

    def _asked(self, variant: str) -> bool:
        """Whether the variant can be made: with a trained model, one that no study asks for may contradict it."""
        return not self.pretrained or any(variant in self.comparisons.get(name, {}).values() for name in self.studies)

    def _identity(self, variant: str, step: str, sections: tuple[str, ...]) -> list[object]:
        settings = self.settings(variant)
        same = {"given": "none"} if not any(self._origins) else {"known": "given"} if all(self._origins) else {}
        start = same.get(settings.start_from, settings.start_from) if step == "showers" else None
        return [start, *(getattr(settings, section) for section in sections)]

    def group_of(self, sample: str) -> str:
        """The folder below model/ that holds the sample's model."""
        return "" if self.pretrained else self.samples[sample].group

    def model_samples(self, group: str) -> list[str]:
        """The samples of the sheet that the group's model is made from."""
        if group in self.calibrated_on:
            return [self.calibrated_on[group]]
        return [sample for samples in self.training.get(group, {}).values() for sample in samples]

    def lost(self, failures: list[Record]) -> dict[str, str]:
        """The samples that cannot be finished, and why: their own job failed, or one that makes their model."""
        lost: dict[str, str] = {}
        for failure in (failure for failure in failures if not failure.stage.endswith("export")):
            sample, group = failure.wildcards.get("sample"), failure.wildcards.get("group")
            if sample in self.sheet:
                lost[sample] = failure.reason
            elif sample in self.samples or group is not None:
                group = self.group_of(sample) if sample else group
                lost |= {name: f"no model: {failure.reason}" for name in self.bricks if self.group_of(name) == group}
        return lost

    def validation_samples(self) -> dict[str, str | None]:
        """The samples that a scan is judged on. One that the group's training holds bricks out of has that group."""
        given = [name for name in self.sheet if name in self.samples and self.sheet[name].role == "validation"]
        if self.pretrained or (given and self.calibrated_on):
            return dict.fromkeys(given)
        return {
            name: None if roles["validation"] else group
            for group, roles in self.training.items()
            for name in roles["validation"] or roles["train"]
        }

    def _source_files(self, sample: str) -> list[Path]:
        """The user's files that the sample's tracks or hits come from."""
        if not (entry := self.samples[sample]).path:
            return []
        plates = self.settings(MAIN, entry).input.plates if entry.kind == "bricks" else None
        return [*sample_files(entry.path), *([Path(plates)] if plates else [])]

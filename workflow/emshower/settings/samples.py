"""The columns of the sample sheet."""

from typing import Annotated, Literal

from msgspec import Meta

from emshower.settings.types import Section

# The rest of a sample's settings must be those of the model that reconstructs it.
OWN_SECTIONS = ("input", "films", "limits", "align", "energy", "simulate", "calorimeter", "seed")


class Row(Section):
    """One row of the sample sheet."""

    sample: Annotated[str, Meta(pattern=r"^(?!\.\.?$)[^/{}<>\n\r]+$")]
    "The name of the sample and of its results. Any characters but `/ { } < >` and line breaks."
    path: str = ""
    "A file or a FEDRA folder. Empty for a sample that is simulated."
    kind: Literal["bricks", "calorimeter"] = "bricks"
    "What it holds."
    role: Literal["train", "validation", "test"] = "test"
    """`test` is reconstructed, `train` is learnt from, and `validation` chooses the cuts. Without validation samples,
    some training bricks are held out. Without training samples, the run calibrates itself."""
    group: Annotated[str, Meta(pattern=r"^(\w[\w-]*)?$")] = ""
    """Samples of one group share a model, in `model/<group>/`. It is trained on the group's training samples, or else
    on those of no group, or else calibrated on the group's first sample."""
    origins: str = ""
    "A table of known shower origins to reconstruct from."
    settings: str = ""
    """This sample's own config keys, such as `{simulate.showers: 50}`, from the sections `input`, `films`, `limits`,
    `align`, `energy`, `simulate`, `calorimeter` and `seed`."""

# Written by `make docs` from workflow/emshower/settings/. Edit the classes there, not this file.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
required:
- sample
properties:
  sample: {"description": "The name of the sample and of its results. Any characters but `/ { } < >` and line breaks.", "type": "string", "pattern": "^(?!\\.\\.?$)[^/{}<>\\n\\r]+$"}
  path: {"description": "A file or a FEDRA folder. Empty for a sample that is simulated.", "type": "string"}
  kind: {"description": "What it holds.", "enum": ["bricks", "calorimeter"], "default": "bricks"}
  role: {"description": "`test` is reconstructed, `train` is learnt from, and `validation` chooses the cuts. Without validation samples, some training bricks are held out. Without training samples, the run calibrates itself.", "enum": ["test", "train", "validation"], "default": "test"}
  group: {"description": "Samples of one group share a model, in `model/<group>/`. It is trained on the group's training samples, or else on those of no group, or else calibrated on the group's first sample.", "type": "string", "pattern": "^(\\w[\\w-]*)?$"}
  origins: {"description": "A table of known shower origins to reconstruct from.", "type": "string"}
  settings: {"description": "This sample's own config keys, such as `{simulate.showers: 50}`, from the sections `input`, `films`, `limits`, `align`, `energy`, `simulate`, `calorimeter` and `seed`.", "type": "string"}

$schema: https://json-schema.org/draft/2020-12/schema
description: What a run reads, where it writes, and what it makes besides the showers.
type: object
properties:
  samples:
    description: Path of the sample sheet (`--samples`). `null` is config/samples.tsv, which holds the demo.
    type: [string, "null"]
  results:
    description: The output folder (`--out`). The workflow runs inside it, so Snakemake's targets are paths below it.
    type: string
    minLength: 1
  relative_to:
    description: The folder where relative paths in the config and the sheet begin. `null` is where the run was started.
    type: [string, "null"]
  pretrained:
    description: The model/ folder of an earlier run, to use instead of training (`--model`).
    type: [string, "null"]
  start_from:
    description: >-
      Which shower origins reconstruction is told. `given`: the sample's table of origins, if it has one.
      `none`: none. `known`: the table, or else the true origins, which is for comparisons only.
    enum: [given, none, known]
  export:
    description: Further formats to write each result in, under export/ (`--export`).
    type: array
    uniqueItems: true
    items:
      enum: [csv, root, parquet, parquet_showers, kaggle, coursera, codalab]
  skip:
    description: >-
      Samples to leave out, each with a reason that the summary shows. `emshower run` adds those that fail.
    type: object
    additionalProperties: {type: string}
  studies:
    description: >-
      What to make besides the showers: any of `comparisons` (`methods` is `--compare`); `origins`, a run from the true
      origins beside the blind one; `injection` (`--injection`); `false_rate` (`--false-rate`).
      `emshower run` with files of your own starts from an empty list.
    type: array
    uniqueItems: true
    items: {type: string}
  scan:
    description: >-
      Values to try for some keys, such as `{cluster.radius: [200, 300]}` (`--scan`). Every combination is run, and
      comparison/scan.csv compares them.
    type: object
    additionalProperties: {type: array, minItems: 1}
  comparisons:
    description: >-
      Named comparisons, each a set of named variants with the keys that they change. A comparison is made when
      `studies` names it, and is written to `comparison/<name>.csv`.
    type: object
    propertyNames: {pattern: "^\\w+$"}
    additionalProperties:
      type: object
      minProperties: 1
      additionalProperties: {type: object}
  jobs:
    description: How cores are shared between jobs. No result depends on it.
    type: object
    additionalProperties: false
    properties:
      max_threads:
        description: The most threads that one job gets.
        type: integer
        minimum: 1
      large_sample:
        description: Size on disk, in MB, from which a sample's jobs get every core. Smaller samples run side by side.
        type: number
        minimum: 0

$schema: https://json-schema.org/draft/2020-12/schema
description: The report.
type: object
properties:
  report:
    description: How much report.html holds, and whether its figures are also written as files. No result depends on it.
    type: object
    additionalProperties: false
    properties:
      figures:
        description: Write the figures to figures/ as PDF and PNG (`--figures`). `auto` does so in the demo only.
        enum: [auto, true, false]
      bricks:
        description: The most bricks in the event display. `emshower show` opens any other.
        type: integer
        minimum: 1
      tracks:
        description: The most tracks in the event display, over all its bricks. Each takes about 36 bytes.
        type: integer
        minimum: 1000
      brick_tracks:
        description: The most tracks drawn of one brick, also by `emshower show`. More make the slider slower.
        type: integer
        minimum: 100
      showers:
        description: The most showers with projections and profiles. The display holds fewer bricks to stay below it.
        type: integer
        minimum: 1
      rows:
        description: The most rows in the table of showers, and the most films that are plotted.
        type: integer
        minimum: 1000
      hits:
        description: The most calorimeter hits drawn, over all the events shown.
        type: integer
        minimum: 100

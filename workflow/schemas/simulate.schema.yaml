properties:
  detector:
    description: The detector. Choose a preset (opera, snd) or a YAML file that holds this section.
    type: object
    additionalProperties: false
    properties:
      name:
        description: Named in summaries and models.
        type: string
      library:
        description: Library of showers, as a bundled file's name or a path. It sets the energy scale.
        type: string
      muon_library:
        description: Library of muons, likewise.
        type: string
      cell:
        description: What repeats along the stack. Libraries must have been made in this cell.
        type: object
        additionalProperties: false
        properties:
          absorber: &layer
            description: The plate before each film.
            type: object
            additionalProperties: false
            properties:
              material:
                description: A name in Geant4's NIST table.
                type: string
              density:
                description: In g/cm^3.
                type: number
                exclusiveMinimum: 0
              thickness:
                description: In um.
                type: number
                exclusiveMinimum: 0
          emulsion:
            <<: *layer
            description: The layer on each side of the base.
          base:
            <<: *layer
            description: The film's plastic base.
      films:
        description: Films in a brick.
        type: integer
        minimum: 2
        maximum: 1000
      width:
        description: Of a brick, along x, in um.
        type: number
        exclusiveMinimum: 0
      height:
        description: Of a brick, along y, in um.
        type: number
        exclusiveMinimum: 0
      min_track_energy:
        description: A new library keeps base tracks above this kinetic energy, in GeV.
        type: number
        exclusiveMinimum: 0
      max_track_slope:
        description: A new library keeps base tracks below this slope.
        type: number
        exclusiveMinimum: 0
      response: &response
        description: What scanning does to a true track.
        type: object
        additionalProperties: false
        properties:
          efficiency:
            description: Share of tracks seen at slope 0.
            type: number
            minimum: 0
            maximum: 1
          efficiency_loss:
            description: Fall of the efficiency per unit slope.
            type: number
            minimum: 0
          position_error:
            description: R.m.s. in x and y, in um.
            type: number
            minimum: 0
          slope_error:
            description: R.m.s. across the slope; along it, 1 + 4 x slope times as much.
            type: number
            minimum: 0
          merge_distance:
            description: Tracks closer than this, in um, and than merge_angle are seen as one; 0 for never.
            type: number
            minimum: 0
          merge_angle:
            description: The same limit on the difference in slope.
            type: number
            minimum: 0
          acceptance:
            description: Largest slope scanned, for true and fake tracks alike.
            type: number
            exclusiveMinimum: 0
      showers: &spectrum
        description: The particles of a new shower library.
        type: object
        additionalProperties: false
        properties:
          events:
            description: Particles to fire.
            type: integer
            minimum: 1
          particles:
            description: Geant4's names, fired in turn.
            type: array
            items: {type: string}
            minItems: 1
          min_energy:
            description: Lowest kinetic energy, in GeV.
            type: number
            exclusiveMinimum: 0
          median_energy:
            description: Median of the log-normal spectrum before the limits apply, in GeV.
            type: number
            exclusiveMinimum: 0
          max_energy:
            description: Highest kinetic energy, in GeV.
            type: number
            exclusiveMinimum: 0
          energy_spread:
            description: R.m.s. of the energy's natural logarithm.
            type: number
            minimum: 0
          slope_spread:
            description: R.m.s. slope in each projection.
            type: number
            minimum: 0
          wide_share:
            description: Share of particles with twice that spread.
            type: number
            minimum: 0
            maximum: 1
          max_slope:
            description: Largest slope fired.
            type: number
            minimum: 0
      muons:
        <<: *spectrum
        description: The particles of a new muon library.

  simulate: &simulate
    description: Simulated bricks. A key given here overrides that of the scenario.
    type: object
    additionalProperties: false
    properties:
      scenario:
        description: A name under `scenarios`.
        type: string
      bricks:
        description: Bricks in each simulated sample.
        type: integer
        minimum: 1
      width:
        description: Scanned length along x, in um.
        type: number
        exclusiveMinimum: 0
      height:
        description: Scanned length along y, in um.
        type: number
        exclusiveMinimum: 0
      films:
        description: Films, lost ones included.
        type: integer
        minimum: 2
        maximum: 1000
      pitch_spread:
        description: R.m.s. of the distance between films, in um.
        type: number
        minimum: 0
      showers:
        description: Showers in each brick.
        type: integer
        minimum: 0
      extra_showers:
        description: Each brick gets up to this many more, drawn evenly.
        type: integer
        minimum: 0
      min_energy:
        description: Use library showers from this energy, in GeV.
        type: number
        minimum: 0
      max_energy:
        description: Use library showers up to this energy, in GeV.
        type: number
        exclusiveMinimum: 0
      min_tracks:
        description: Use library showers with at least this many true tracks.
        type: integer
        minimum: 0
      max_tracks:
        description: Use library showers with at most this many true tracks.
        type: integer
        minimum: 1
      margin:
        description: Showers start at least this far from the sides, in um.
        type: number
        minimum: 0
      start_depth:
        description: Showers are fired within this share of the stack, from its front.
        type: number
        minimum: 0
        maximum: 1
      fakes:
        description: Fake tracks per mm^2 per film.
        type: number
        minimum: 0
      muons:
        description: Muons per mm^2.
        type: number
        minimum: 0
      muon_showers:
        description: Whether to keep the muons that start a shower.
        type: boolean
      muon_shower_tracks:
        description: A muon's interaction that leaves this many tracks is a true shower.
        type: integer
        minimum: 1
      lost_films:
        description: Films lost at random, never the first or the last.
        type: integer
        minimum: 0
      shift:
        description: R.m.s. of each film's offset in x and y, in um.
        type: number
        minimum: 0
      rotation:
        description: R.m.s. of each film's turn about its centre, in radians.
        type: number
        minimum: 0
      slope_offset:
        description: R.m.s. of each film's offset in both slopes.
        type: number
        minimum: 0
      chi2:
        description: Whether tracks have a chi2.
        type: boolean
      response:
        <<: *response
        description: Changes to the detector's response.

  scenarios:
    description: Named sets of `simulate` keys. Each starts from `base`; add your own under any name.
    type: object
    additionalProperties: *simulate

  inject:
    description: Measuring efficiency and chance showers on your own brick.
    type: object
    additionalProperties: false
    properties:
      showers:
        description: Library showers to inject in all.
        type: integer
        minimum: 1
      spacing:
        description: A copy of the brick gets at most one shower for each square of this side, in um.
        type: number
        exclusiveMinimum: 0
      max_copies:
        description: Most copies to reconstruct; a small brick may thus get fewer showers.
        type: integer
        minimum: 1
      margin:
        description: Injected showers start at least this far from the sides, in um.
        type: number
        minimum: 0
      start_depth:
        description: They are fired within this share of the stack, from its front.
        type: number
        minimum: 0
        maximum: 1
      min_tracks:
        description: Inject library showers with at least this many true tracks.
        type: integer
        minimum: 0
      energy_edges:
        description: Edges of the table's energy bins, in GeV.
        type: array
        items: {type: number}
        minItems: 2
        uniqueItems: true
      depth_bins:
        description: Number of the table's depth bins.
        type: integer
        minimum: 1
      shuffles:
        description: Copies with shuffled films in which to count chance showers.
        type: integer
        minimum: 1

  geant4:
    description: Making a new library.
    type: object
    additionalProperties: false
    properties:
      shards:
        description: Jobs for each library. The result does not depend on it.
        type: integer
        minimum: 1

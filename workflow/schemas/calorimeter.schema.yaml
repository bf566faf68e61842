properties:
  calorimeter:
    description: Clustering of calorimeter hits.
    type: object
    additionalProperties: false
    properties:
      collections:
        description: The EDM4hep collections to read; null for all of type CalorimeterHit.
        type:
        - array
        - 'null'
        items:
          type: string
        minItems: 1
        uniqueItems: true
      cell_size:
        description: 'A cell''s longest edge, in mm: auto to measure it from the hits, one number, or pairs of a first
          layer and its size, such as [[0, 10], [30, 30]].'
        type:
        - string
        - number
        - array
        pattern: ^auto$
        exclusiveMinimum: 0
        minItems: 1
        items:
          type: array
          minItems: 2
          maxItems: 2
          prefixItems:
          - type: integer
          - type: number
            exclusiveMinimum: 0
      tree:
        description: The minimal spanning tree.
        type: object
        additionalProperties: false
        properties:
          metric:
            description: cells, density, euclidean, or your own as FILE.py:FUNCTION.
            type: string
            pattern: ^(cells|density|euclidean|.+\.py:\w+)$
          reach:
            description: The longest branch that is stored, and so the largest bound, in the metric's unit; .inf for the
              whole tree, or auto.
            type:
            - number
            - string
            minimum: 0
            pattern: ^auto$
          auto_reach:
            description: What a reach of auto stands for, in cells.
            type: number
            exclusiveMinimum: 0
          density_power:
            description: In the density metric, a hit's cell counts as larger by its energy density over the event's median,
              to this power.
            type: number
            minimum: -1
            maximum: 1
          least_rate:
            description: A promise that your own metric is at least this much for each mm between two hits, which lets
              the spatial index serve it; 0 for no promise.
            type: number
            minimum: 0
          max_unindexed:
            description: The most hits in an event if your own metric makes no such promise, since time then grows as
              their square.
            type: integer
            minimum: 1
      cut:
        description: The cut of the tree into preclusters.
        type: object
        additionalProperties: false
        properties:
          bound:
            description: Longer branches are cut. In the metric's unit (cells, or mm for euclidean), or auto.
            type:
            - number
            - string
            minimum: 0
            pattern: ^auto$
          auto_bound:
            description: What a bound of auto stands for, in cells.
            type: number
            exclusiveMinimum: 0
          flight:
            description: 'The direction of the particles, for the second step and the sense of axes: a vector such as
              [0, 0, 1], radial for outwards from the origin, or auto.'
            type:
            - string
            - array
            pattern: ^(auto|radial)$
            items:
              type: number
            minItems: 3
            maxItems: 3
      join:
        description: The second step, which separates touching showers and joins fragments to their parents.
        type: object
        additionalProperties: false
        properties:
          enabled:
            description: If false, the clusters are the plain preclusters.
            type: boolean
          thresholds:
            description: The probability that a join needs, round by round. The last repeats; raise it for more and purer
              clusters.
            type: array
            minItems: 1
            items:
              type: number
              exclusiveMinimum: 0
              exclusiveMaximum: 1
          fragment_hits:
            description: A cluster that ends with at most this many hits is a fragment.
            type: integer
            minimum: 0
          fragment_threshold:
            description: The probability that a fragment needs to join its likeliest parent after all.
            type: number
            exclusiveMinimum: 0
            exclusiveMaximum: 1
          max_gap:
            description: Nothing is joined across a wider gap, in cells.
            type: number
            exclusiveMinimum: 0
          flat_gap:
            description: The same where all hits have one z, as in a single layer, in cells.
            type: number
            exclusiveMinimum: 0
      scan_steps:
        description: How many bounds, up to the reach, are evaluated where there is truth.
        type: integer
        minimum: 1
        maximum: 1000
      model:
        description: The second step's network, as a bundled file's name or a path.
        type: string
      library:
        description: Library of single particles for simulated events and for training, likewise.
        type: string
      simulate:
        description: Calorimeter samples that have no file.
        type: object
        additionalProperties: false
        properties:
          events:
            description: How many.
            type: integer
            minimum: 1
          min_particles:
            description: The fewest particles in an event.
            type: integer
            minimum: 1
          max_particles:
            description: The most.
            type: integer
            minimum: 1
          spread:
            description: Side of the square in which they enter, in mm.
            type: number
            minimum: 0
          pdg:
            description: The PDG codes to draw from; null for all in the library.
            type:
            - array
            - 'null'
            items:
              type: integer
          min_energy:
            description: Least energy of a particle, in GeV.
            type: number
            minimum: 0
          max_energy:
            description: Greatest energy, in GeV.
            type: number
            exclusiveMinimum: 0
      train:
        description: The calorimeter_joiner target.
        type: object
        additionalProperties: false
        properties:
          events:
            description: Overlaid events to learn from.
            type: integer
            minimum: 1
          knee:
            description: The energy above which particles are rare in most training events, in GeV.
            type: number
            exclusiveMinimum: 0
          draws:
            description: How often a join that matters most is drawn as an example, on average.
            type: number
            exclusiveMinimum: 0
          units:
            description: Sizes of the hidden layers.
            type: array
            minItems: 1
            items:
              type: integer
              minimum: 2
      geant4:
        description: The calorimeter_library target.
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
            minItems: 1
            items:
              type: string
          min_energy:
            description: Least kinetic energy, in GeV. Its logarithm is uniform.
            type: number
            exclusiveMinimum: 0
          max_energy:
            description: Greatest kinetic energy, in GeV.
            type: number
            exclusiveMinimum: 0
          slope_spread:
            description: Standard deviation of each slope.
            type: number
            minimum: 0
          stop_below:
            description: Particles stop below this kinetic energy, in GeV.
            type: number
            minimum: 0
          time_window:
            description: Later deposits are not read out, in ns.
            type: number
            exclusiveMinimum: 0
          half_width:
            description: Half the side of the plates, in mm.
            type: number
            exclusiveMinimum: 0
          sections:
            description: From front to back, each with layers, absorber, absorber_thickness, sensor, sensor_thickness,
              gap and cell in mm, threshold in GeV, and weight.
            type: array
            minItems: 1
            items:
              description: Layers of one kind.
              type: object
              additionalProperties: false
              properties:
                layers:
                  description: How many.
                  type: integer
                  minimum: 1
                absorber:
                  description: A name in Geant4's NIST table.
                  type: string
                absorber_thickness:
                  description: In mm.
                  type: number
                  exclusiveMinimum: 0
                sensor:
                  description: A name in Geant4's NIST table.
                  type: string
                sensor_thickness:
                  description: In mm.
                  type: number
                  exclusiveMinimum: 0
                gap:
                  description: Empty space behind the sensor, in mm.
                  type: number
                  minimum: 0
                cell:
                  description: Side of a square cell, in mm.
                  type: number
                  exclusiveMinimum: 0
                threshold:
                  description: Least deposit that makes a hit, in GeV.
                  type: number
                  exclusiveMinimum: 0
                weight:
                  description: A hit's energy over its deposit.
                  type: number
                  exclusiveMinimum: 0
              required:
              - layers
              - absorber
              - absorber_thickness
              - sensor
              - sensor_thickness
              - gap
              - cell
              - threshold
              - weight

type: object
properties:
  input:
    description: How track files are read. docs/data.md describes the formats.
    type: object
    additionalProperties: false
    properties:
      columns:
        description: >-
          Your table's name for each column, or null to look for the usual names. In a table without a header the
          names are col1, col2 and so on. `none` ignores an optional column.
        type: object
        additionalProperties: false
        properties:
          x: {description: "Column of the x position, in `input.length_unit`.", type: [string, "null"]}
          y: {description: "Column of the y position, in `input.length_unit`.", type: [string, "null"]}
          z: {description: "Column of the position along the beam, in `input.length_unit`.", type: [string, "null"]}
          tx: {description: "Column of the direction in the xz plane, in `input.slope_unit`.", type: [string, "null"]}
          ty: {description: "Column of the direction in the yz plane, in `input.slope_unit`.", type: [string, "null"]}
          chi2: {description: Optional column of each base track's fit quality., type: [string, "null"]}
          brick: {description: "Optional column of brick numbers, for files with many bricks.", type: [string, "null"]}
          shower:
            description: Optional column of true shower ids; a negative or empty id is background.
            type: [string, "null"]
          signal:
            description: Optional column that is 1 for a true shower track and 0 for background.
            type: [string, "null"]
      length_unit:
        description: Unit of a table's x, y and z. A unit in a column's name, as in `x [mm]`, comes first.
        enum: [nm, um, mm, cm, m]
      slope_unit:
        description: "`slope` for dx/dz and dy/dz, or the unit in which a table gives the two projected angles."
        enum: [slope, rad, mrad, deg]
      table:
        description: The ROOT tree or the HDF5 group or key to read, where a file holds several.
        type: [string, "null"]
      fedra:
        description: FEDRA brick folders.
        type: object
        additionalProperties: false
        properties:
          cut:
            description: The couples to keep, written as a ROOT cut. An empty string keeps all.
            type: string
          alignment:
            description: >-
              Where the films' positions come from: `set` (the set.root file), `aff` (the AFF/*.aff.par files), or
              `auto` (set.root where it exists and has been aligned, otherwise the aff.par files).
            enum: [auto, set, aff]
          version:
            description: The scan version to read, as in `v1.0` for 21.57.1.0.cp.root, where a folder holds several.
            type: [string, "null"]
            pattern: '^v[0-9]+\.[0-9]+$'
      cbmsim:
        description: sndsw and FairShip simulation files.
        type: object
        additionalProperties: false
        properties:
          min_momentum: {description: Softer particles leave no base track (GeV)., type: number, minimum: 0}
          max_slope: {description: Steeper particles leave no base track (slope)., type: number, exclusiveMinimum: 0}
          min_shower_energy:
            description: A cascade begun by a softer electron or photon counts as background in the truth (GeV).
            type: number
            minimum: 0

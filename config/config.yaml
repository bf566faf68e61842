# Defaults. README.md in this folder explains every key. Lengths are in micrometres.

# The run.
detector: opera

samples: null
results: results
relative_to: null
pretrained: null
start_from: given
export: []
skip: {}

studies: [metric, origins]
scan: {}
comparisons:
  # The Euclidean metric gets the radius at which it does best on the demo's validation bricks.
  metric:
    dbscan_direction: {cluster.method: dbscan, cluster.metric: direction, refine.enabled: true}
    dbscan_euclidean: {cluster.method: dbscan, cluster.metric: euclidean, cluster.radius: 250, refine.enabled: true}
  methods:
    xgboost: {model.kind: xgboost, score.field: false}
    xgboost_field: {model.kind: xgboost, score.field: true}
    random_forest: {model.kind: random_forest, score.field: false}
    random_forest_field: {model.kind: random_forest, score.field: true}
    kmeans: {cluster.method: kmeans, refine.enabled: true}
    kmeans_unrefined: {cluster.method: kmeans, refine.enabled: false}
    dbscan_euclidean: {cluster.method: dbscan, cluster.metric: euclidean, cluster.radius: 250, refine.enabled: true}
    dbscan_euclidean_unrefined:
      {cluster.method: dbscan, cluster.metric: euclidean, cluster.radius: 250, refine.enabled: false}
    dbscan_direction: {cluster.method: dbscan, cluster.metric: direction, refine.enabled: true}
    dbscan_direction_unrefined: {cluster.method: dbscan, cluster.metric: direction, refine.enabled: false}
    mst: {cluster.method: mst, cluster.metric: direction, refine.enabled: true}
    mst_unrefined: {cluster.method: mst, cluster.metric: direction, refine.enabled: false}

jobs:
  max_threads: 8
  large_sample: 100

# Reading tracks.
input:
  columns:
    x: null
    y: null
    z: null
    tx: null
    ty: null
    chi2: null
    brick: null
    shower: null
    signal: null
  length_unit: um
  slope_unit: slope
  table: null
  fedra:
    cut: "s.eW>13 && eCHI2P<2.5 && eN1<=1 && eN2<=1 && s1.eFlag>=0 && s2.eFlag>=0"
    alignment: auto
    version: null
  cbmsim:
    min_momentum: 0.03
    max_slope: 1.0
    min_shower_energy: 0.5

# Reconstruction.
seed: 1

limits:
  rows: 500000000
  films: 1000
  local_density: 200000

films:
  z_scatter: 150

align:
  enabled: true
  max_shift: 200
  max_rotation: 0.003
  max_kink: 0.025
  min_matches: 30
  shift_tolerance: 1.5
  slope_tolerance: 0.001

neighbours:
  max_gap: 3
  max_scatter: 0.45
  chance: 0.02

chains:
  min_evidence: 6
  muon_films: 35
  muon_scatter: 0.03

model:
  kind: xgboost
  trees: 60
  depth: 6
  learning_rate: 0.2

score:
  cut: auto
  field: false
  coupling: 1.0
  max_scatter: 0.08

cluster:
  method: dbscan
  metric: direction
  radius: 200
  min_tracks: 4
  angle_scale: 4000
  depth_scale: 0.04
  k: auto

refine:
  enabled: true
  chance: 0.5
  min_odds: 0.01
  reach: 0.6
  trees: 60
  depth: 5

showers:
  min_confidence: 0.5
  min_probability: auto
  min_share: 0.55
  min_tracks: 8
  knock_on_tracks: 15
  containment: 0.9

calibrate:
  sample: null
  showers: 400
  max_tracks: 12000000
  core_only: 0.15

# Calorimeter hits. Lengths are in millimetres and energies in GeV.
calorimeter:
  collections: null
  cell_size: auto
  tree:
    metric: cells
    reach: auto
    auto_reach: 5
    density_power: 0.1
    least_rate: 0
    max_unindexed: 100000
  cut:
    bound: auto
    auto_bound: 1.5
    flight: auto
  join:
    enabled: true
    thresholds: [0.97, 0.93, 0.85, 0.75, 0.6, 0.5]
    fragment_hits: 12
    fragment_threshold: 0.15
    max_gap: 40
    flat_gap: 3
  scan_steps: 20
  model: calorimeter_joiner.h5
  library: calorimeter_showers.h5
  simulate:
    events: 100
    min_particles: 2
    max_particles: 6
    spread: 600
    pdg: null
    min_energy: 3
    max_energy: 30
  train:
    events: 8000
    knee: 20
    draws: 2
    units: [40, 20]
  geant4:
    events: 2625
    particles: [gamma, pi+, kaon0L]
    min_energy: 1
    max_energy: 60
    slope_spread: 0.05
    stop_below: 0.001
    time_window: 150
    half_width: 1000
    sections:
      - {layers: 28, absorber: G4_W, absorber_thickness: 3, sensor: G4_Si, sensor_thickness: 0.5, gap: 1.5,
         cell: 5, threshold: 0.00007, weight: 43}
      - {layers: 44, absorber: G4_Fe, absorber_thickness: 20, sensor: G4_POLYSTYRENE, sensor_thickness: 3, gap: 3,
         cell: 30, threshold: 0.00025, weight: 35}

# Simulated bricks. Any key of a scenario may also stand under `simulate`, where it overrides the scenario's.
simulate:
  scenario: demo
  bricks: 1

# Each scenario lists how it differs from `base`. Size, films and response are the detector's unless given.
scenarios:
  base:
    pitch_spread: 0
    showers: 20
    extra_showers: 0
    min_energy: 0
    max_energy: 100000
    min_tracks: 20
    max_tracks: 1000000
    margin: 5000
    start_depth: 0.5
    fakes: 0
    muons: 0
    muon_showers: true
    muon_shower_tracks: 20
    lost_films: 0
    shift: 0
    rotation: 0
    slope_offset: 0
    chi2: false
  tiny: {width: 12000, height: 12000, margin: 3000, showers: 3, min_tracks: 100, fakes: 1, muons: 0.1}
  demo: {width: 26000, height: 26000, margin: 4000, showers: 24, min_tracks: 70, fakes: 3, muons: 0.2, chi2: true}
  course:
    width: 43000
    height: 72000
    fakes: 3.9
    response: &ideal {efficiency: 1, efficiency_loss: 0, merge_distance: 0}
  dense: {width: 25000, height: 25000, showers: 6, fakes: 150, chi2: true, response: *ideal}
  full: {width: 43000, height: 72000, fakes: 150, chi2: true, response: *ideal}
  overlap:
    showers: 50
    extra_showers: 250
    min_tracks: 70
    max_tracks: 3000
    response: &wide {efficiency: 1, efficiency_loss: 0, merge_distance: 0, acceptance: 1}
  packed:
    width: 125000
    height: 125000
    margin: 44000
    extra_showers: 9
    min_tracks: 70
    max_tracks: 3000
    response: *wide
  damaged:
    width: 43000
    height: 72000
    films: 57
    fakes: 10
    muons: 1
    muon_showers: false
    lost_films: 5
    shift: 30
    rotation: 0.0005
    slope_offset: 0.003
    chi2: true
    response: {efficiency: 0.88}
  empty:
    width: 43000
    height: 72000
    films: 57
    showers: 0
    fakes: 10
    muons: 1
    muon_showers: false
    chi2: true
    response: {efficiency: 0.88}
  snd:  # for `detector: snd`
    width: 12000
    height: 12000
    films: 59
    margin: 3000
    showers: 3
    min_tracks: 200
    fakes: 20
    muons: 1000
    muon_showers: false

inject:
  showers: 200
  spacing: 10000
  max_copies: 20
  margin: 5000
  start_depth: 0.5
  min_tracks: 20
  energy_edges: [0.5, 1, 2, 4, 8, 16, 32, 128]
  depth_bins: 4
  shuffles: 3

geant4:
  shards: 4

# The report. The limits keep report.html under 20 MB.
report:
  figures: auto
  bricks: 20
  tracks: 160000
  brick_tracks: 30000
  showers: 1200
  rows: 20000
  hits: 20000

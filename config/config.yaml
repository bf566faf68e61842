# Defaults. README.md in this folder explains every key. Lengths are in micrometres.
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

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

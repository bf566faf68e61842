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

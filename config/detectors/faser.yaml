# 100 films of a FASERnu module. Lengths are micrometres, energies GeV, densities g/cm^3. ../README.md explains each key.
detector:
  name: faser
  library: faser_showers.h5
  muon_library: faser_muons.h5
  event_library: faser_events.h5
  cell:
    absorber: {material: G4_W, density: 19.3, thickness: 1100}
    emulsion: {material: G4_PHOTO_EMULSION, density: 3.2, thickness: 65}
    base: {material: G4_POLYSTYRENE, density: 1.06, thickness: 210}
  films: 100
  width: 250000
  height: 300000
  min_track_energy: 0.03
  max_track_slope: 1.0
  electron_energy: 100

  response:
    efficiency: 0.9
    efficiency_loss: 0.2
    position_error: 0.3
    slope_error: 0.002
    merge_distance: 2
    merge_angle: 0.01
    acceptance: 0.6

  showers:
    events: 300
    particles: [e-, e+, gamma]
    min_energy: 0.5
    median_energy: 17
    max_energy: 120
    energy_spread: 1.4
    slope_spread: 0.028
    wide_share: 0.1
    max_slope: 0.15
    hardening: 0
    keep_loss: 0
    extra_films: 0

  tail:
    events: 24
    max_energy: 2000

  muons:
    events: 14000
    particles: [mu-, mu+]
    min_energy: 20
    median_energy: 200
    max_energy: 1500
    energy_spread: 1.1
    slope_spread: 0.002
    wide_share: 0.1
    max_slope: 0.03
    hardening: 0.5
    keep_loss: 20
    extra_films: 15

  neutrinos:
    events: 27
    particles: [nu_e, nu_mu, anti_nu_e, nu_nc, nu_e, anti_nu_mu, anti_nu_e, anti_nu_nc, nu_e]
    min_energy: 200
    median_energy: 700
    max_energy: 2000
    energy_spread: 0.8
    slope_spread: 0.001
    wide_share: 0
    max_slope: 0.01
    hardening: 0
    keep_loss: 0
    extra_films: 15

  hadrons:
    events: 27
    particles: [pi+, pi-, kaon0L, pi+, pi-, neutron, pi+, pi-, pi-]
    min_energy: 20
    median_energy: 70
    max_energy: 400
    energy_spread: 0.9
    slope_spread: 0.028
    wide_share: 0.1
    max_slope: 0.15
    hardening: 0
    keep_loss: 0
    extra_films: 15

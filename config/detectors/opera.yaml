# An OPERA brick. Lengths are micrometres, energies GeV, densities g/cm^3. ../README.md explains each key.
detector:
  name: opera
  library: opera_showers.h5
  muon_library: opera_muons.h5
  event_library: opera_events.h5
  cell:
    absorber: {material: G4_Pb, density: 11.35, thickness: 1000}
    emulsion: {material: G4_PHOTO_EMULSION, density: 2.71, thickness: 44}
    base: {material: G4_PLEXIGLASS, density: 1.28, thickness: 205}
  films: 57
  width: 125000
  height: 99000
  min_track_energy: 0.03
  max_track_slope: 1.0
  electron_energy: 2

  response:
    efficiency: 0.9
    efficiency_loss: 0.2
    position_error: 1.5
    slope_error: 0.002
    merge_distance: 2
    merge_angle: 0.01
    acceptance: 0.6

  showers:
    events: 1950
    particles: [e-, e+, gamma]
    min_energy: 0.5
    median_energy: 5.5
    max_energy: 50
    energy_spread: 1.05
    slope_spread: 0.09
    wide_share: 0.1
    max_slope: 0.45
    hardening: 0
    keep_loss: 0
    extra_films: 1

  tail:
    events: 0
    max_energy: 2000

  muons:
    events: 800
    particles: [mu-, mu+]
    min_energy: 0.8
    median_energy: 3.5
    max_energy: 50
    energy_spread: 0.8
    slope_spread: 0.28
    wide_share: 0.1
    max_slope: 0.95
    hardening: 0
    keep_loss: 0
    extra_films: 1

  neutrinos:
    events: 200
    particles: [nu_e, nu_mu, anti_nu_e, nu_nc, nu_e, anti_nu_mu, anti_nu_e, anti_nu_nc, nu_e]
    min_energy: 15
    median_energy: 40
    max_energy: 100
    energy_spread: 0.7
    slope_spread: 0.01
    wide_share: 0
    max_slope: 0.05
    hardening: 0
    keep_loss: 0
    extra_films: 15

  hadrons:
    events: 400
    particles: [pi+, pi-, kaon0L, pi+, pi-, neutron, pi+, pi-, pi-]
    min_energy: 1
    median_energy: 5
    max_energy: 20
    energy_spread: 1.2
    slope_spread: 0.09
    wide_share: 0.1
    max_slope: 0.45
    hardening: 0
    keep_loss: 0
    extra_films: 15

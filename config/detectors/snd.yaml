# An SND@LHC brick. Lengths are micrometres, energies GeV, densities g/cm^3. ../README.md explains each key.
detector:
  name: snd
  library: snd_showers.h5
  muon_library: snd_muons.h5
  event_library: snd_events.h5
  cell:
    absorber: {material: G4_W, density: 19.3, thickness: 1000}
    emulsion: {material: G4_PHOTO_EMULSION, density: 3.2, thickness: 70}
    base: {material: G4_POLYSTYRENE, density: 1.06, thickness: 175}
  films: 60
  width: 192000
  height: 192000
  min_track_energy: 0.03
  max_track_slope: 1.0
  electron_energy: 50

  response:
    efficiency: 0.85
    efficiency_loss: 0.2
    position_error: 0.5
    slope_error: 0.002
    merge_distance: 2
    merge_angle: 0.01
    acceptance: 0.6

  showers:
    events: 420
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
    events: 30000
    particles: [mu-, mu+]
    min_energy: 20
    median_energy: 200
    max_energy: 1500
    energy_spread: 1.1
    slope_spread: 0.0035
    wide_share: 0.1
    max_slope: 0.03
    hardening: 0.5
    keep_loss: 20
    extra_films: 15

  neutrinos:
    events: 63
    particles: [nu_e, nu_mu, anti_nu_e, nu_nc, nu_e, anti_nu_mu, anti_nu_e, anti_nu_nc, nu_e]
    min_energy: 100
    median_energy: 400
    max_energy: 1500
    energy_spread: 0.8
    slope_spread: 0.002
    wide_share: 0
    max_slope: 0.01
    hardening: 0
    keep_loss: 0
    extra_films: 15

  hadrons:
    events: 45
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

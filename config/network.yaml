# The bricks that resources/network.h5 learns from; docs/networks.md says how to train it. Each kind of brick lists the
# keys that it changes. Together they span the absorbers, densities, efficiencies and energies that it holds for.
network:
  mix:
    sharp:
      bricks: 66
      changes: {detector: opera, simulate.scenario: course, simulate.showers: 25}
    noisy:
      bricks: 24
      changes: {detector: opera, simulate.scenario: dense, simulate.showers: 20, simulate.margin: 3000}
    damaged:
      bricks: 27
      changes: {detector: opera, simulate.scenario: damaged, simulate.showers: 30}
    muons:
      bricks: 12
      changes: &muons
        detector: snd
        simulate.scenario: snd
        simulate.width: 10000
        simulate.height: 10000
        simulate.margin: 1500
        simulate.showers: 22
        simulate.min_tracks: 100
    overlapping:
      bricks: 9
      changes: {detector: opera, simulate.scenario: overlap, simulate.showers: 60, simulate.extra_showers: 150}
    packed:
      bricks: 15
      changes: {detector: opera, simulate.scenario: packed}
    blurred:
      bricks: 9
      changes:
        detector: opera
        simulate.scenario: demo
        simulate.showers: 20
        simulate.min_tracks: 20
        simulate.margin: 0
        simulate.upstream: 8
        simulate.start_depth: 0.8
        simulate.fakes: 40
        simulate.chi2: false
        simulate.response: {efficiency: 0.75, position_error: 3, slope_error: 0.004}
    thin:
      bricks: 9
      changes: {detector: opera, simulate.scenario: demo, simulate.films: 30, simulate.min_tracks: 20}
    neutrinos:
      bricks: 6
      changes: {detector: opera, simulate.scenario: ship, simulate.hadrons: 8, simulate.showers: 10}
    selected:
      bricks: 6
      selected: true
      changes: {detector: opera, simulate.scenario: ship, simulate.muons: 0, simulate.fakes: 4, simulate.neutrinos: 30}
    quiet_tungsten:
      bricks: 3
      changes:
        detector: faser
        simulate.scenario: demo
        simulate.width: 40000
        simulate.height: 40000
        simulate.showers: 14
        simulate.fakes: 10
        simulate.muons: 0.5
        simulate.chi2: false
    few_muons:
      bricks: 6
      changes:
        <<: *muons
        simulate.showers: 16
        simulate.muons: 150
        simulate.fakes: 60
        simulate.chi2: true

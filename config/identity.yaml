# The bricks that resources/identity.h5 learns from; docs/simulation.md says how to train it. Each kind of brick lists
# the keys that it changes. The mix sets the prior odds of the causes, and spans the scans that the result holds for.
identity:
  mix:
    collider:
      bricks: 9
      event_weight: 0.15 # one event among 16,000 muons
      changes: &collider
        detector: snd
        detector.event_library: libraries/snd/library/events.h5
        detector.muon_library: libraries/snd/library/muons.h5
        simulate.scenario: lhc
        simulate.width: 8000
        simulate.height: 8000
        simulate.margin: 300
        simulate.start_depth: 0.75
        simulate.neutrinos: 26
        simulate.hadrons: 2
        simulate.showers: 8
        simulate.beam_fakes: 10
    crowded:
      bricks: 6
      event_weight: 0.1
      changes:
        <<: *collider
        simulate.width: 6000
        simulate.height: 6000
        simulate.neutrinos: 20
        simulate.muons: 1300
        simulate.fakes: 600
        simulate.beam_fakes: 900
    blurred:
      bricks: 6
      event_weight: 0.15
      changes:
        <<: *collider
        simulate.width: 7000
        simulate.height: 7000
        simulate.upstream: 3
        simulate.lost_films: 2
        simulate.response.position_error: 0.9
        simulate.response.efficiency: 0.8
    forward:
      bricks: 6
      event_weight: 0.07 # one event among 31,000 muons
      changes: &forward
        <<: *collider
        detector: faser
        detector.event_library: libraries/faser/library/events.h5
        detector.muon_library: libraries/faser/library/muons.h5
        simulate.scenario: faser
        simulate.width: 7000
        simulate.height: 7000
        simulate.neutrinos: 18
        simulate.showers: 3
        simulate.muons: 800
    quiet_tungsten:
      bricks: 6
      changes:
        <<: *collider
        simulate.width: 40000
        simulate.height: 40000
        simulate.margin: -1000
        simulate.upstream: 10
        simulate.neutrinos: 30
        simulate.hadrons: 20
        simulate.showers: 70
        simulate.tail: true
        simulate.muons: 2
        simulate.fakes: 10
        simulate.beam_fakes: 0
    lead:
      bricks: 24
      event_weight: 0.3
      changes: &lead
        detector: opera
        detector.event_library: libraries/opera/library/events.h5
        detector.muon_library: libraries/opera/library/muons.h5
        simulate.scenario: ship
        simulate.width: 70000
        simulate.height: 70000
        simulate.margin: 0
        simulate.start_depth: 0.7
        simulate.neutrinos: 60
        simulate.hadrons: 70
        simulate.showers: 80
        simulate.fakes: 8
    sharp_lead:
      bricks: 9
      changes:
        <<: *lead
        simulate.margin: -2000
        simulate.upstream: 12
        simulate.neutrinos: 25
        simulate.hadrons: 30
        simulate.showers: 130
        simulate.fakes: 3
        simulate.muons: 0
        simulate.chi2: false
        simulate.response: {efficiency: 1, efficiency_loss: 0, merge_distance: 0}
    noisy_lead:
      bricks: 3
      event_weight: 0.3
      changes:
        <<: *lead
        simulate.width: 30000
        simulate.height: 30000
        simulate.neutrinos: 15
        simulate.hadrons: 15
        simulate.showers: 25
        simulate.fakes: 80
        simulate.lost_films: 3
    selected_lead:
      bricks: 3
      selected: true
      changes:
        <<: *lead
        simulate.fakes: 0
        simulate.muons: 0
    followed_lead: # only cores, as in scans that follow a shower, among fakes
      bricks: 6
      selected: true
      changes:
        <<: *lead
        simulate.start_depth: 0.85
        simulate.neutrinos: 30
        simulate.hadrons: 10
        simulate.showers: 250
        simulate.min_tracks: 10
        simulate.fakes: 4
        simulate.muons: 0
    selected_tungsten:
      bricks: 3
      selected: true
      changes:
        <<: *forward
        simulate.width: 60000
        simulate.height: 60000
        simulate.neutrinos: 60
        simulate.fakes: 0
        simulate.beam_fakes: 0
        simulate.muons: 0

# The choices and named sets that every run starts from. Any other key may stand here too:
# README.md in this folder lists them all, with their defaults. Lengths are in micrometres.
detector: auto

simulate:
  scenario: demo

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
    recurrent: {model.kind: recurrent, score.field: false}
    message_passing: {refine.kind: network, refine.enabled: true}
    trees_alone: {refine.kind: trees, refine.enabled: true}
    kmeans: {cluster.method: kmeans, refine.enabled: true}
    kmeans_unrefined: {cluster.method: kmeans, refine.enabled: false}
    dbscan_euclidean: {cluster.method: dbscan, cluster.metric: euclidean, cluster.radius: 250, refine.enabled: true}
    dbscan_euclidean_unrefined:
      {cluster.method: dbscan, cluster.metric: euclidean, cluster.radius: 250, refine.enabled: false}
    dbscan_direction: {cluster.method: dbscan, cluster.metric: direction, refine.enabled: true}
    dbscan_direction_unrefined: {cluster.method: dbscan, cluster.metric: direction, refine.enabled: false}
    mst: {cluster.method: mst, cluster.metric: direction, refine.enabled: true}
    mst_unrefined: {cluster.method: mst, cluster.metric: direction, refine.enabled: false}

# Each scenario lists how it differs from the plain one that docs/simulation.md describes under "Scenarios".
scenarios:
  base: {}
  tiny: {width: 12000, height: 12000, margin: 3000, showers: 3, min_tracks: 100, fakes: 1, muons: 0.1}
  demo: {width: 26000, height: 26000, margin: 4000, showers: 24, min_tracks: 70, fakes: 3, muons: 0.2, chi2: true}
  course:
    width: 43000
    height: 72000
    films: 58
    fakes: 3.9
    response: &ideal {efficiency: 1, efficiency_loss: 0, merge_distance: 0}
  dense: {width: 25000, height: 25000, films: 58, showers: 6, fakes: 150, chi2: true, response: *ideal}
  full: {width: 43000, height: 72000, films: 58, fakes: 150, chi2: true, response: *ideal}
  overlap:
    films: 58
    showers: 50
    extra_showers: 250
    min_tracks: 70
    max_tracks: 3000
    response: &wide {efficiency: 1, efficiency_loss: 0, merge_distance: 0, acceptance: 1}
  packed:
    width: 125000
    height: 125000
    films: 58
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
  pions:
    <<: &cosmic
      width: 43000
      height: 72000
      films: 57
      fakes: 10
      muons: 1
      incoming_muons: true
      chi2: true
      response: {efficiency: 0.88}
    showers: 18
    min_energy: 1
    max_energy: 20
    hadrons: 24
  ship: {<<: *cosmic, showers: 0, neutrinos: 16, electron_energy: 3}
  lhc: &collider  # this and the next for `detector: snd`
    width: 12000
    height: 12000
    margin: 2500
    beam_slope: [0.025, -0.025]
    showers: 0
    neutrinos: 9
    fakes: 20
    beam_fakes: 50
    muons: 1000
    incoming_muons: true
  raw: {<<: *collider, width: 7000, height: 7000, margin: 1500, neutrinos: 4, muons: 1300, fakes: 100, beam_fakes: 1400}
  # For `detector: faser`.
  faser: {<<: *collider, width: 8000, height: 8000, margin: 2000, beam_slope: [0.003, 0.002], neutrinos: 4}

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

type: object
properties:
  seed:
    description: Seeds every random number. A sample's numbers depend on this and its name alone.
    type: integer
    minimum: 0
    maximum: 2147483647
  limits:
    description: Input beyond these is refused. All lie above any real brick.
    type: object
    additionalProperties: false
    properties:
      rows:
        description: Rows in one file.
        type: integer
        minimum: 1
        maximum: 2147483647
      films:
        description: Films in one brick, lost ones included.
        type: integer
        minimum: 1
        maximum: 30000
      local_density:
        description: Tracks per mm^2 in any 0.1 x 0.1 mm square of one film.
        type: number
        minimum: 100
  films:
    description: Finding the films from z.
    type: object
    additionalProperties: false
    properties:
      z_scatter:
        description: How far a track's z may lie from its film's, in um. Keep it below half the pitch.
        type: number
        minimum: 10
  align:
    description: Residual alignment from stiff tracks.
    type: object
    additionalProperties: false
    properties:
      enabled:
        description: Measure the films' residuals, and correct them if any is significant.
        type: boolean
      max_shift:
        description: Largest offset between neighbouring films that is searched for, in um.
        type: number
        exclusiveMinimum: 20
        maximum: 5000
      max_rotation:
        description: Largest rotation between neighbouring films that is searched for, in radians.
        type: number
        minimum: 0
        maximum: 0.05
      max_kink:
        description: Largest change of slope of a track that ties two films.
        type: number
        exclusiveMinimum: 0
      min_matches:
        description: Tracks needed to tie two films.
        type: integer
        minimum: 5
      shift_tolerance:
        description: A brick whose films all agree within this many um, and within `slope_tolerance`, is left as
          it is.
        type: number
        minimum: 0
      slope_tolerance:
        description: The same for slope offsets.
        type: number
        minimum: 0
  neighbours:
    description: Linking tracks across films.
    type: object
    additionalProperties: false
    properties:
      max_gap:
        description: Films from a track to its continuation; 3 bridges two missed tracks or lost films.
        type: integer
        minimum: 1
        maximum: 8
      max_scatter:
        description: 'Widest link, in scatter: about 12 MeV over the momentum, in lead.'
        type: number
        exclusiveMinimum: 0
        maximum: 2
      chance:
        description: Chance links allowed per track and film. It narrows the search in a dense brick.
        type: number
        exclusiveMinimum: 0
        maximum: 5
  chains:
    description: Choosing candidates and muons.
    type: object
    additionalProperties: false
    properties:
      min_evidence:
        description: Log likelihood ratio against chance that a tracklet needs for the classifier to see it.
        type: number
        exclusiveMinimum: -100
      muon_films:
        description: A stiff track that enters from outside is a muon if it leaves again or is seen in this many
          films.
        type: integer
        minimum: 5
      muon_scatter:
        description: Largest mean scatter of a muon's links.
        type: number
        exclusiveMinimum: 0
  model:
    description: The track classifier.
    type: object
    additionalProperties: false
    properties:
      kind:
        description: Boosted trees, or a random forest.
        enum:
        - xgboost
        - random_forest
      trees:
        description: Number of trees.
        type: integer
        minimum: 2
        maximum: 2000
      depth:
        description: Depth of each tree. A random forest's are 4 deeper, up to 12.
        type: integer
        minimum: 1
        maximum: 12
      learning_rate:
        description: Of the boosting.
        type: number
        exclusiveMinimum: 0
        maximum: 1
  score:
    description: Choosing the tracks to cluster.
    type: object
    additionalProperties: false
    properties:
      cut:
        description: Smallest probability of a clustered track; `auto` takes the cut chosen on the validation bricks.
        anyOf:
        - const: auto
        - type: number
          minimum: 0
          maximum: 1
      field:
        description: Make linked tracks agree on their labels, with a conditional random field.
        type: boolean
      coupling:
        description: The field's gain in log-probability for two linked tracks that agree.
        type: number
        minimum: 0
      max_scatter:
        description: Only tracks with a link of at most this scatter are clustered.
        type: number
        exclusiveMinimum: 0
  cluster:
    description: Clustering the chosen tracks into cores.
    type: object
    additionalProperties: false
    properties:
      method:
        description: DBSCAN, the minimal spanning tree cut at `radius`, or k-means.
        enum:
        - dbscan
        - mst
        - kmeans
      metric:
        description: '`direction` compares tracks after projecting them along their slopes, and compares the slopes;
          `euclidean` compares positions only.'
        enum:
        - direction
        - euclidean
      radius:
        description: Proximity bound, in um.
        type: number
        exclusiveMinimum: 0
      min_tracks:
        description: Smallest cluster, and DBSCAN's neighbours of a core point.
        type: integer
        minimum: 1
      angle_scale:
        description: Distance per unit difference in slope, in um.
        type: number
        minimum: 0
      depth_scale:
        description: Distance per um along z.
        type: number
        exclusiveMinimum: 0
      k:
        description: Clusters for k-means; `auto` takes as many as DBSCAN finds.
        anyOf:
        - const: auto
        - type: integer
          minimum: 1
  refine:
    description: Growing cores into whole showers.
    type: object
    additionalProperties: false
    properties:
      enabled:
        description: If false, the bare clusters are reported as showers.
        type: boolean
      chance:
        description: Chance links allowed per track and film, near a shower.
        type: number
        exclusiveMinimum: 0
        maximum: 5
      min_odds:
        description: A track is weighed for a shower if that shower's expected density there is this many times
          the background's.
        type: number
        exclusiveMinimum: 0
        maximum: 1
      reach:
        description: A track is also weighed if its remoteness from the axis, which is about its angle to it, is
          below this.
        type: number
        minimum: 0
        maximum: 1.6
      trees:
        description: Trees of the model that assigns tracks to showers.
        type: integer
        minimum: 2
        maximum: 2000
      depth:
        description: Their depth.
        type: integer
        minimum: 1
        maximum: 12
  showers:
    description: What is reported.
    type: object
    additionalProperties: false
    properties:
      min_confidence:
        description: Smallest confidence of a reported shower.
        type: number
        minimum: 0
        maximum: 1
      min_probability:
        description: Smallest probability of a track that is given to a shower; `auto` sets it for each shower,
          from the expected purity and completeness.
        anyOf:
        - const: auto
        - type: number
          minimum: 0
          maximum: 1
      min_share:
        description: A track in several halos goes to its likeliest shower only if that has this share of its probability;
          0 assigns every one.
        type: number
        minimum: 0
        maximum: 1
      min_tracks:
        description: Fewest tracks of a reported shower.
        type: integer
        minimum: 1
      knock_on_tracks:
        description: The same in a brick with muons, whose knock-on electrons are small showers too.
        type: integer
        minimum: 1
      containment:
        description: A shower is `contained` if this share of its tracks is expected inside the scanned volume.
        type: number
        minimum: 0
        maximum: 1
  calibrate:
    description: Self-calibration, used when there is neither `--train` nor `--model`.
    type: object
    additionalProperties: false
    properties:
      sample:
        description: The sample whose background is used; null takes the first readable one.
        type:
        - string
        - 'null'
      showers:
        description: Library showers to embed. A dense brick gets fewer, within `max_tracks`.
        type: integer
        minimum: 8
      max_tracks:
        description: Background tracks in all the training and validation bricks together.
        type: integer
        minimum: 10000
      core_only:
        description: Share of the embedded showers that keep only their core, as in scans that follow a shower within
          a cone.
        type: number
        minimum: 0
        maximum: 1

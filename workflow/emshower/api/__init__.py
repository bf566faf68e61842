"""The Python interface: the workflow's steps on arrays, DataFrames and files."""

from emshower.api.pictures import plot_brick as plot_brick
from emshower.api.pictures import plot_shower as plot_shower
from emshower.api.running import calibrate as calibrate
from emshower.api.running import evaluate as evaluate
from emshower.api.running import load_tracks as load_tracks
from emshower.api.running import reconstruct as reconstruct
from emshower.api.running import simulate as simulate
from emshower.api.running import train as train
from emshower.api.tables import feature_table as feature_table
from emshower.api.tables import link_table as link_table
from emshower.api.tables import shower_table as shower_table
from emshower.api.tables import track_table as track_table
from emshower.api.tables import write_submission as write_submission
from emshower.model import Model as Model
from emshower.model import load_model as load_model

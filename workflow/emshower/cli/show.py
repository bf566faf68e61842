"""`emshower show`: the event display of one brick of a finished run."""

import argparse
import webbrowser

from emshower import config
from emshower.cli import settings
from emshower.data.errors import InputError
from emshower.report.content import brick_page, write_page
from emshower.report.folder import RunFolder
from emshower.report.windows import around_shower


def main(arguments: argparse.Namespace) -> int:
    chosen = config.load(*settings.layers(arguments))
    run, limits, part = RunFolder(arguments.folder), chosen.report, None
    place = run.find(arguments.sample, arguments.brick, arguments.shower)
    if arguments.write and arguments.write.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--write {arguments.write}: give a name that ends in .html")
    # Browsers that are packaged as snaps or flatpaks cannot read /tmp or hidden folders of the home.
    path = arguments.write or run.file("stack", run.bricks[place]["sample"]).with_name("display.html")
    if arguments.shower is not None:
        part = around_shower(run, place, arguments.shower, chosen)
    view = run.view(place, limits.brick_tracks, limits.showers, arguments.shower, part)
    write_page(path, brick_page(run, place, view, limits))
    print(f"The display of {view.title} is in {path}", flush=True)
    if not arguments.write and not webbrowser.open(path.resolve().as_uri()):
        print("No browser could be started here; copy that file to a machine that has one.")
    return 0

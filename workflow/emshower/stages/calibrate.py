"""One of the user's bricks -> training and validation bricks with library showers in its background."""

from emshower.data.detector import Detector
from emshower.formats.library import read_library
from emshower.formats.tracks.native import write_native
from emshower.physics.calibration.embedding import calibration_bricks
from emshower.stages.align import aligned_stack
from emshower.stages.bricks import opened
from emshower.stages.job import Job, note
from emshower.stages.placement import Placement


def run(job: Job) -> None:
    detector = job.section("detector", Detector)
    library = read_library(job.input("library"), detector.cell)
    with opened(job, "stack", "alignment") as (stacks, alignments):
        placements = [stacks.brick(index, "placement", Placement) for index in range(len(stacks))]
        # A model refuses bricks far denser than the one that it was calibrated on, but not sparser ones.
        largest = max(range(len(placements)), key=lambda index: placements[index].tracks)
        stack = aligned_stack(stacks, alignments, largest)
    note(f"embedding showers in brick {placements[largest].number}")
    parts = calibration_bricks(stack, library, detector.response, job.settings)
    for role, bricks in zip(("train", "validation"), parts, strict=True):
        numbered = [brick._replace(number=number) for number, brick in enumerate(bricks)]
        write_native(job.output(role), numbered, job.provenance.attributes())

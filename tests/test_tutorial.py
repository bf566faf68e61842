"""The tutorial runs from top to bottom, and shows what its text says."""

import re

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient
from workflow_helpers import CHECKOUT

PATH = CHECKOUT / "docs/tutorial.ipynb"
CLAIMS = """
assert len(brick.truth.origins.x) == 6
assert features.track_length[in_shower].median() > features.track_length[~in_shower].median()
assert curves.recall.iloc[0] < 1 and curves.precision.iloc[-1] > curves.precision.iloc[0]
assert all(len(each.showers.x) > len(brick.truth.origins.x) for each in cores.values())
assert figures.found.iloc[-2:].min() > 0.6
assert figures.track_recall.iloc[-2:].min() > figures.track_recall.iloc[:4].max()
"""


def test_it_is_stored_without_outputs_and_its_links_lead_somewhere():
    cells = nbformat.read(PATH, 4).cells
    assert not any(cell.get("outputs") for cell in cells)
    targets = re.findall(r"\]\(([^)#]+)", "".join(cell.source for cell in cells if cell.cell_type == "markdown"))
    assert targets and all(PATH.with_name(target).exists() for target in targets)


@pytest.mark.slow
def test_it_runs(tmp_path):
    notebook = nbformat.read(PATH, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(CLAIMS))
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.write(notebook, tmp_path / "executed.ipynb")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 7
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert pd.read_csv(tmp_path / "submission.csv").Prediction.max() > 0.9

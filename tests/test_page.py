"""The report's page in Chromium and in Firefox, 900 pixels wide."""

import csv
import re
import subprocess
import sys

import numpy as np
import pytest
from browser_helpers import PROGRAMS, WITHOUT_WEBGL, started, unavailable
from PIL import Image, ImageColor
from selenium.webdriver import Keys
from workflow_helpers import HOSTILE, NAME, emshower

from emshower.formats.hits.results import read_clustering
from emshower.plots.colours import MEANS, PALETTE
from emshower.report.figures import brick_figures

pytestmark = pytest.mark.slow
CONTROLS = ("#brick", "#shower", "#colour", "#view", "#threshold")
# The labels that reach out of their plot, or that lie on the legend or on one another.
CROWDED = """
const cut = (a, b) => a.left < b.left - 1 || a.right > b.right + 1 || a.top < b.top - 1 || a.bottom > b.bottom + 1;
const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
return [...document.querySelectorAll(".js-plotly-plot")].flatMap((plot) => {
  const parts = [...plot.querySelectorAll(".legendtext, .xtitle, .ytitle, .ytick text, .xtick text, .nsewdrag")];
  const boxes = parts.map((part) => part.getBoundingClientRect());
  const covers = (box) => boxes.some((other) => other !== box && meet(box, other));
  const clash = (box, i) => parts[i].matches(".legendtext, .xtitle") && covers(box);
  const bad = boxes.map((box, i) => cut(box, plot.getBoundingClientRect()) || clash(box, i));
  return parts.filter((_, i) => bad[i]).map((part) => `${plot.closest("[id]").id}: ${part.textContent}`);
});"""


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request, tmp_path_factory):
    with started(request.param, tmp_path_factory.mktemp("downloads")) as running:
        yield running


@pytest.fixture(scope="module")
def opened(browser, studied):
    with browser.visit((studied.out / "report.html").as_uri()):
        yield browser


@pytest.fixture
def page(opened):
    """With the display on its first brick, in a projection."""
    opened.run("location.hash = '#brick=0&view=xz&fresh'")
    opened.settle()
    return opened


@pytest.fixture(scope="module")
def showers(studied):
    with (studied.out / "showers.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def noise_run(trained_run, tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("noise")
    x, y, tx, ty = rng.random((4, 8000)) * [[12_000], [12_000], [0.5], [0.5]]
    table = np.column_stack([x, y, 1293 * rng.integers(58, size=8000), tx, ty])
    np.savetxt(folder / "noise.csv", table, delimiter=",", header="x,y,z,tx,ty", comments="")
    return emshower("run", folder / "noise.csv", "--model", trained_run.out / "model", "--out", folder / "out")


def in_brick(showers, brick):
    return [row["shower"] for row in showers if row["brick"] == str(brick)]


def assert_background_melts(page):
    def grey_and_coloured(tenths):
        page.slide(tenths)
        pixels = page.pixels("#display")
        coloured = np.ptp(pixels, axis=2) > 60
        return ((pixels.max(axis=2) < 235) & ~coloured).sum(), coloured.sum()

    (grey, coloured), (grey_left, coloured_left) = grey_and_coloured(0), grey_and_coloured(7)
    assert grey_left < grey / 3
    assert coloured_left > max(coloured / 2, 300)


def ranges(page):
    return page.run(
        "const { xaxis, yaxis } = document.getElementById('display').layout; return [xaxis.range, yaxis.range]"
    )


def segments(page):
    """How many tracks the display draws, by their colour."""
    script = "return document.getElementById('display').data.map((t) => [t.line?.color, t.x.length / 3])"
    return dict(page.run(script))


def test_every_part_is_drawn(page):
    charts = "spectrum causes maps films classifier efficiency energy_resolution position_resolution angle_resolution"
    charts += " importance clusterings comparison_metric injection injection_events calorimeter_event calorimeter_bound"
    for name in charts.split():
        panels, drawn = (len(page.all(f"#item-{name} figure{which}")) for which in ("", ":has(.trace path)"))
        assert drawn and (drawn == panels or name == "films"), name
    for name in ("bricks", "showers", "merit", "variants_metric", "injected", "shuffled", "hits", "times"):
        assert page.texts(f"#item-{name} td:nth-child(2)"), name
    assert len(page.all("#close-up .js-plotly-plot:has(.trace path)")) == 4
    titles = [text.partition(":")[0] for text in page.texts("#item-clusterings figcaption")]
    assert titles == ["k-means", "Euclidean DBSCAN", "Direction-aware DBSCAN", "Minimal spanning tree", "Truth"]
    assert {"ingest", "train_tracks", "showers"} <= set(page.column("times", "Step"))
    record = "".join(page.texts(".record"))
    assert all(text in record for text in (f"numpy{np.__version__}", "report.bricks2", "summary.json"))
    assert not page.all("#validation")


def test_injected_events_and_false_electrons_have_their_tables(page, studied):
    summary = studied.json("summary.json")
    everything, rates = summary["injection"][NAME]["events"]["rows"][0], summary["false_rate"][NAME]["electrons"]
    assert page.column("injected_events", "Identified") == [f"{everything['identified']:.3f}"]
    assert page.column("false_electrons", "From") == list(rates)
    assert page.column("false_electrons", "Upper limit") == [f"{rate['high']:.3f}" for rate in rates.values()]


def test_failures_and_sampling_are_named(page):
    assert page.text("#problems li").startswith("broken: ")
    assert "Sampled: the event display holds 2 of the 5 bricks" in page.text("#summary")
    assert "Sampled: " in page.text("#item-calorimeter_event .caption")


def test_names_stay_text(page):
    assert set(page.column("bricks", "Sample")) == {NAME}
    assert page.text("#brick option") == f"{NAME}, brick 0"
    assert f"Detector assumed: {HOSTILE}" in page.text("#summary")
    assert HOSTILE in page.texts("#item-comparison_metric .ytick")
    assert not page.all("main img, main a[href='x'], svg text a")
    assert page.run("return window.hit") is None


def test_no_label_is_cut_or_covered_and_nothing_is_wider_than_the_page(page, showers):
    page.choose(shower=in_brick(showers, 0)[0], colour="truth")
    assert page.run(CROWDED) == []
    assert page.run("return [document.body, document.querySelector('nav')].every((e) => e.scrollWidth <= innerWidth)")


def test_the_figures_of_merit_are_defined(page):
    terms = dict(zip(page.texts("#terms dt"), page.texts("#terms dd"), strict=True))
    assert {*page.texts("#item-merit th span")[3:-1], "Electron candidate", "Incoming", "Located"} <= terms.keys()
    assert page.all(f'#item-merit th button[title="{terms["Genuine"]}"]')


def test_a_table_sorts_up_down_and_back_and_marks_that_column(page, showers):
    tracks, start = sorted(int(row["tracks"]) for row in showers), page.column("showers", "Tracks")
    heading = f"#item-showers th:nth-child({page.texts('#item-showers th span').index('Tracks') + 1})"
    for order, marker in ((tracks, "▲"), (tracks[::-1], "▼"), (None, "↕")):
        page.one(f"{heading} button").send_keys(Keys.ENTER)
        assert page.column("showers", "Tracks") == ([f"{count:,}" for count in order[:12]] if order else start)
        assert marker in page.run(
            "return getComputedStyle(arguments[0], '::after').content", page.one(f"{heading} span")
        )
        assert page.texts("#item-showers th[aria-sort] span") == ["Tracks"] * bool(order)
    assert "EnergyGeV" in page.texts("#item-showers th")


def test_the_filter_takes_names_numbers_and_comparisons(page, showers):
    def left(text):
        page.type("#item-showers input", text)
        return set(page.column("showers", "Shower"))

    large = sorted(int(row["tracks"]) for row in showers)[-4]
    assert left(f"ONCLICK Tracks >= {large}") == {row["shower"] for row in showers if int(row["tracks"]) >= large}
    assert left("brick=3") == set(in_brick(showers, 3))
    assert left("7") == {"7"}
    assert left("electron") and set(page.column("showers", "Cause")) == {"electron"}
    assert not left("neutrino") and page.texts("#item-showers td") == ["No row matches the filter."]
    assert len(left("")) == 12


def test_the_keyboard_walks_the_table_and_opens_a_shower(page, showers):
    page.type("#item-showers input", "")
    page.one("#item-showers tbody tr").send_keys(Keys.ARROW_DOWN * 12)
    assert page.text("#item-showers .pager span").startswith("13 to ")
    page.type("#item-showers input", "brick=2")
    second = page.column("showers", "Shower")[1]
    page.one("#item-showers th:last-child button").send_keys(Keys.TAB)
    page.press(Keys.ARROW_DOWN, Keys.ENTER)
    assert (page.value("#brick"), page.value("#shower"), page.value("#item-films select")) == ("2", second, "2")
    page.type("#item-showers input", "")


def test_the_slider_melts_the_background_in_three_dimensions(page):
    if page.all("#view option[value='3d']:disabled"):
        unavailable("this browser has no WebGL here; headless Firefox needs Xvfb and Mesa for it")
    page.choose(view="3d")
    assert page.all("#display canvas")
    assert_background_melts(page)


def test_colours_follow_the_truth_on_request(page):
    before = page.text("#count")
    page.choose(colour="truth")
    assert page.text("#count") != before


def test_the_address_holds_the_state(page, showers):
    page.choose(brick=2, shower=in_brick(showers, 2)[-1], colour="truth", view="yz")
    page.slide(6)
    page.one("#axes").click()
    page.one("nav a[href='#films']").click()

    def state():
        return [*map(page.value, CONTROLS), page.one("#axes").is_selected(), page.text("#count"), ranges(page)]

    before, address = state(), page.driver.current_url
    assert before[:6] == ["2", in_brick(showers, 2)[-1], "truth", "yz", "60", False]
    page.reload()
    assert state() == before and page.driver.current_url == address
    page.run("location.hash = '#brick=4&shower=nonsense&view=flat&cut=x'")
    page.wait(lambda: page.one("#absent").is_displayed())
    assert page.text("#absent code").endswith("--brick 4")
    page.driver.get(address)
    page.wait(lambda: state() == before)


def test_the_axes_are_reset_to_those_of_the_present_view(page, showers):
    page.choose(shower=in_brick(showers, 0)[1])
    first = ranges(page)
    page.choose(view="yz")
    whole = ranges(page)
    page.drag("#display .nsewdrag", 120, 80)
    assert first != whole != ranges(page)
    page.use_tool("#display", "Reset axes")
    assert ranges(page) == whole


def test_the_chosen_shower_stands_out_in_the_display_the_close_up_and_the_table(page, showers):
    shower = in_brick(showers, 2)[0]
    tracks = int(showers[int(shower)]["tracks"])
    page.choose(brick=2, shower=shower)
    assert segments(page)[MEANS["chosen shower"]] == tracks and not segments(page).keys() & set(PALETTE)
    assert (abs(page.pixels("#display") - ImageColor.getrgb(MEANS["chosen shower"])).sum(axis=2) < 30).sum() > 300
    assert page.texts("#item-showers tr[aria-current] td")[1:3] == ["2", shower]
    assert page.texts("#item-bricks tr[aria-current] td")[1] == "2"
    assert page.text("#close-up .shown").startswith(f"shower {shower}: ") and not page.all("#close-up select")
    page.choose(colour="truth")
    assert segments(page)[MEANS["chosen shower"]] == pytest.approx(tracks, rel=0.4)
    page.choose(shower=-1)
    assert not page.all("#item-showers tr[aria-current]") and "The largest" in page.text("#close-up .shown")


def test_a_saved_picture_says_what_it_shows(page, showers):
    shower = in_brick(showers, 0)[0]
    page.choose(shower=shower)
    page.run(
        "const own = Plotly.downloadImage; Plotly.downloadImage = (...given) => own(window.saved = given[0], given[1])"
    )
    page.use_tool("#display", "Save as a picture")
    (path,) = page.wait(lambda: [path for path in page.downloads.glob("*.png") if path.stat().st_size])
    assert path.name.endswith(f"brick-0-shower-{shower}-x-and-z-coloured-by-shower.png")
    assert Image.open(path).size == (2600, 1280)
    picture = page.run("return Plotly.toImage(saved, { format: 'svg', width: 1000, imageDataOnly: true })")
    words = re.sub(r"<[^>]*>", "", picture)
    assert all(text in words for text in (f"shower {shower}, x and z, coloured by shower", "in no shower", "are held"))


def test_hover_gives_the_bin_and_its_count(page, studied):
    row = next(row for row in studied.json("evaluation.json")["efficiencies"] if row["against"] == "energy")
    page.point_at("#item-efficiency .point")
    told = page.wait(lambda: page.texts("#item-efficiency .hovertext"))[0]
    assert f"{row['from']:g} to under {row['to']:g} GeV: {row['showers']} showers" in told
    page.point_at("#item-spectrum .point path")
    assert re.search(
        r"[\d.]+ to [\d.]+ GeV: \d+ showers", page.wait(lambda: page.texts("#item-spectrum .hovertext"))[0]
    )


def test_calorimeter_clusters_have_their_number_and_energy_in_three_views(page, studied):
    clusters = read_clustering(studied.out / "reco/hits.h5").clusters
    energies = clusters.energy[clusters.event == clusters.event[0]][:12]
    for place, view in enumerate(("x and z", "y and z", "x and y"), 3):
        panel = f"#item-calorimeter_event figure:nth-child({place})"
        assert page.text(f"{panel} figcaption").endswith(view)
        assert page.texts(f"{panel} .legendtext") == [f"{k}: {energy:.3g} GeV" for k, energy in enumerate(energies)]
        assert page.texts(f"{panel} .textpoint") == list(map(str, range(len(energies))))[::-1]  # 0 on top


def test_a_row_that_the_page_lacks_gives_the_command_that_shows_it(page, studied, showers, tmp_path):
    shower, neighbour, *_ = in_brick(showers, 4)
    page.type("#item-showers input", f"shower={shower}")
    page.one("#item-showers td").click()
    page.type("#item-showers input", "")
    command = page.text("#absent code").replace("emshower show FOLDER", '"$0" -m emshower.cli show "$1"')
    subprocess.run(["sh", "-c", f"{command} --write one.html", sys.executable, studied.out], cwd=tmp_path, check=True)
    with page.visit((tmp_path / "one.html").as_uri(), WITHOUT_WEBGL):
        assert page.text("h1") == f"{NAME}, brick 4"
        assert (page.value("#shower"), len(page.all("#shower option")), page.value("#view")) == (shower, 1, "xz")
        assert f"around shower {shower}" in page.text("#sampling") and not page.one("#absent").is_displayed()
        assert_background_melts(page)
        page.one(f"#item-showers tr:nth-child({page.column('showers', 'Shower').index(neighbour) + 1}) td").click()
        assert page.one("#absent").is_displayed() and page.text("#absent code").endswith(f"--shower {neighbour}")


def test_unlabelled_bricks_get_their_physics_and_the_validation_bricks_curves(browser, beam_run):
    with browser.visit((beam_run.out / "report.html").as_uri()) as page:
        peak = beam_run.json("summary.json")["spectra"]["beam"]["peak"]
        assert f"peak {peak['energy']:.2f} ± {peak['error']:.2f} GeV, width" in page.text("#item-spectrum .shown")
        assert "--set energy.scale=" in page.text("#results .remarks")
        legend = page.texts("#item-spectrum .legendtext")
        assert (legend[0], legend[-2:]) == ("electron candidate", ["peak and width", "beam energy"])
        assert len(page.all("#item-validation figure:has(.trace path)")) == 4 and not page.all("#truth")
        assert float(page.column("validated", "Average precision")[0]) > 0.9
        assert page.run(CROWDED) == []


def test_an_unlabelled_brick_without_showers_has_a_report(browser, noise_run):
    assert not (noise_run.out / "figures").exists()
    with browser.visit((noise_run.out / "report.html").as_uri()) as page:
        assert page.texts(".headline div")[:2] == ["0electron candidates", "0showers"]
        assert page.text("#count") == "8,000 of 8,000 tracks drawn, 8,000 of them grey"
        assert not page.one("#close-up").is_displayed() and not page.all("#truth, #results")
    assert set(brick_figures(noise_run.out)) == {"display", "films"}

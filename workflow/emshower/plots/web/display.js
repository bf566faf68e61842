// The event display and its controls.
"use strict";

// The slider is even in log-odds, since most of the background scores far below a per cent.
function thresholdAt(position) {
  const odds = Math.exp(-12 + 0.17 * position);
  return position === 0 ? 0 : Number((odds / (1 + odds)).toPrecision(odds > 9 ? 3 : 2));
}

function hasWebGL() {
  return !!document.createElement("canvas").getContext("webgl");
}

// The range of each coordinate: that of the shower's box, or of all tracks. Fixed, so that the slider moves nothing.
function extent(tracks, showers, shower) {
  const row = showers.shower.indexOf(shower);
  const range = (name) => {
    if (row >= 0) return [showers[`${name}_low`][row], showers[`${name}_high`][row]];
    const [low, high] = [Math.min, Math.max].map((pick) => tracks[name].reduce((a, b) => pick(a, b)));
    return [low - 0.7, high + 0.7];
  };
  return { x: range("x"), y: range("y"), z: range("z") };
}

// A scene true to scale, except that no side shrinks below a third of the longest.
function sceneLayout(ranges) {
  const sides = ranges.map(([low, high]) => high - low);
  const shares = sides.map((side) => Math.max(side / Math.max(...sides), 1 / 3));
  const [x, y, z] = shares.map((share) => (2.9 * share) / Math.hypot(shares[0], shares[1], 2.2 * shares[2]));
  return { aspectmode: "manual", aspectratio: { x, y, z }, camera: { eye: { x: -0.7, y: -2, z: 0.55 }, center: { x: -0.08, y: 0, z: -0.16 } } };
}

// Wire the controls. Returns `draw()`, and `open(place, shower, command)`, which displays another brick or shower.
function layOutDisplay(onBrick) {
  const ids = ["brick", "shower", "colour", "view", "axes", "threshold", "cut", "count", "absent", "display", "sampling"];
  const ui = Object.fromEntries(ids.map((id) => [id, document.getElementById(id)]));
  const card = document.getElementById("close-up");
  let current, closeUp, waiting;

  const layerTable = (index) => table(current.display.panels[0].layers.at(index).table);

  function drawScene() {
    const [tracks, showers] = [layerTable(0), layerTable(-1)];
    const [shower, cut] = [Number(ui.shower.value), thresholdAt(ui.threshold.valueAsNumber)];
    const box = extent(tracks, showers, shower);
    const inside = (name, row) => tracks[name][row] >= box[name][0] && tracks[name][row] <= box[name][1];
    const near = allRows(tracks).filter((row) => inside("x", row) && inside("y", row) && inside("z", row));
    const passed = near.filter((row) => tracks.score[row] >= cut);
    const key = ui.colour.value;
    const grey = passed.filter((row) => tracks[key][row] === -1).length;
    ui.cut.value = `≥ ${cut}`;
    ui.count.value = `${counted(passed.length)} of ${counted(near.length)} tracks drawn, ${counted(grey)} of them grey`;

    const { layers, axes, ...rest } = current.display.panels[ui.view.selectedIndex];
    const ranges = layers[0].columns.map((name) => box[name]);
    const panel = {
      ...rest,
      axes: axes.map((axis, i) => ({ ...axis, limits: ranges[i] })),
      layers: [{ ...layers[0], by: key }, ...(ui.axes.checked ? layers.slice(1) : [])],
    };
    const select = (layer, columns, rows) =>
      columns === tracks ? passed : rows.filter((row) => shower < 0 || columns.shower[row] === shower);
    const extra = { uirevision: `${current.place} ${shower} ${ui.view.value}` };
    if (ranges.length === 3) extra.scene = sceneLayout(ranges);
    return drawPanel(ui.display, panel, select, extra);
  }

  // A dragged slider fires faster than the scene can be drawn.
  function drawSoon() {
    waiting ??= requestAnimationFrame(() => {
      waiting = undefined;
      drawScene();
    });
  }

  function loadBrick() {
    current = content.displays.find((each) => each.place === Number(ui.brick.value));
    const options = current.shower.choice.options;
    setOptions(ui.shower, [[-1, "whole brick"], ...options]);
    ui.colour.options[1].disabled = !layerTable(0).truth;
    if (!layerTable(0).truth) ui.colour.value = "shower";
    ui.sampling.textContent = current.display.footnote;
    card.hidden = options.length === 0;
    card.querySelector(".caption").textContent = current.shower.caption;
    closeUp = layOutChart(card, current.shower);
  }

  function chooseShower(shower) {
    const known = layerTable(-1).shower.includes(shower);
    ui.shower.value = known ? shower : -1;
    closeUp.choose(known ? shower : current.shower.choice.options[0]?.[0]);
    return known || shower < 0;
  }

  function open(place, shower, command) {
    let held = content.displays.some((each) => each.place === place);
    if (held) {
      ui.brick.value = place;
      loadBrick();
      held = chooseShower(shower);
      drawSoon();
    }
    ui.absent.hidden = held;
    ui.absent.replaceChildren("This page does not hold those tracks. To see them: ", element("code", {}, command));
    onBrick(place);
  }

  setOptions(ui.brick, content.displays.map((each) => [each.place, each.display.title]));
  if (!hasWebGL()) {
    Object.assign(ui.view.options[0], { disabled: true, text: "3-D (needs WebGL)" });
    ui.view.selectedIndex = 1;
  }
  ui.brick.onchange = () => open(Number(ui.brick.value), -1, "");
  ui.shower.onchange = () => {
    chooseShower(Number(ui.shower.value));
    drawSoon();
  };
  for (const control of [ui.colour, ui.view, ui.axes, ui.threshold]) control.oninput = drawSoon;
  loadBrick();
  ui.shower.value = content.shower ?? -1;

  async function draw() {
    await drawScene();
    chooseShower(Number(ui.shower.value));
  }

  return { draw, open };
}

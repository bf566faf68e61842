// The event display and its controls.
"use strict";

// The slider is even in log-odds, since most of the background scores far below a per cent.
function thresholdAt(position) {
  const odds = Math.exp(-12 + 0.17 * position);
  return position === 0 ? 0 : Number((odds / (1 + odds)).toPrecision(odds > 9 ? 3 : 2));
}

function positionOf(cut) {
  const position = Array.from({ length: 101 }, (_, each) => thresholdAt(each)).findIndex((each) => each >= cut);
  return position < 0 ? 100 : position;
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

// A scene true to scale, except that no side shrinks below a third of the longest. It is smaller in a narrow page.
function sceneLayout(ranges, { clientWidth, clientHeight }) {
  const size = 2.9 * Math.min(1, clientWidth / clientHeight / 1.8);
  const sides = ranges.map(([low, high]) => high - low);
  const shares = sides.map((side) => Math.max(side / Math.max(...sides), 1 / 3));
  const [x, y, z] = shares.map((share) => (size * share) / Math.hypot(shares[0], shares[1], 2.2 * shares[2]));
  return { aspectmode: "manual", aspectratio: { x, y, z }, camera: { eye: { x: -0.7, y: -2, z: 0.55 }, center: { x: -0.08, y: 0, z: -0.16 } } };
}

// The number that most tracks of `shower` have in the column `by`, or NaN if none is in a group.
function groupOf(tracks, by, shower) {
  const counts = new Map();
  tracks[by].forEach((group, row) => tracks.shower[row] === shower && group >= 0 && counts.set(group, (counts.get(group) ?? 0) + 1));
  return [...counts].reduce((best, each) => (each[1] > best[1] ? each : best), [NaN, 0])[0];
}

// The layer of all showers as two: the others in one quiet colour, and on top of them the chosen one in its own.
function singledOut(layer, group, label) {
  const plain = { ...layer, by: null };
  return [
    { ...plain, label: "other showers", colour: content.means["other showers"], thickness: 0.8, without: group },
    { ...plain, label, colour: content.means["chosen shower"], thickness: 2, within: [layer.by, group || 0, group + 1] },
  ];
}

function shellWord(text) {
  return /^[\w.+,=@][\w.+,=@-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

// Wire the controls. Returns `draw()`, and `open(sample, brick, shower)`, which displays another brick or shower.
// `onChoice(place, shower)` is told what is displayed.
function layOutDisplay(onChoice) {
  const ids = ["brick", "shower", "colour", "view", "axes", "threshold", "cut", "count", "absent", "display", "sampling"];
  const ui = Object.fromEntries(ids.map((id) => [id, document.getElementById(id)]));
  const card = document.getElementById("close-up");
  let current, drawCloseUp, waiting;

  function drawScene() {
    const [tracks, showers] = [table(current.tracks), table(current.showers)];
    const [shower, cut, by] = [Number(ui.shower.value), thresholdAt(ui.threshold.valueAsNumber), ui.colour.value];
    const box = extent(tracks, showers, shower);
    const inside = (name, row) => tracks[name][row] >= box[name][0] && tracks[name][row] <= box[name][1];
    const near = allRows(tracks).filter((row) => inside("x", row) && inside("y", row) && inside("z", row));
    const passed = near.filter((row) => tracks.score[row] >= cut);
    const grey = passed.filter((row) => tracks[by][row] === -1).length;
    ui.cut.value = `≥ ${cut}`;
    ui.count.value = `${counted(passed.length)} of ${counted(near.length)} tracks drawn, ${counted(grey)} of them grey`;

    const { panels, footnote } = current.colourings[by];
    const { layers, axes, ...rest } = panels[ui.view.selectedIndex];
    let [segments, fitted] = [layers.slice(0, -2), ui.axes.checked ? layers.slice(-2) : []];
    if (shower >= 0) {
      const label = by === "truth" ? `true shower of shower ${shower}` : `shower ${shower}`;
      segments = [...segments.slice(0, -1), ...singledOut(segments.at(-1), groupOf(tracks, by, shower), label)];
      fitted = fitted.map((layer) => ({ ...layer, within: ["shower", shower, shower + 1] }));
    }
    const ranges = layers[0].columns.map((name) => box[name]);
    const panel = { ...rest, axes: axes.map((axis, i) => ({ ...axis, limits: ranges[i] })), layers: [...segments, ...fitted] };
    const select = (layer, columns, rows) => (columns === tracks ? passed.filter((row) => tracks[by][row] !== layer.without) : rows);
    const subject = [current.title, shower >= 0 && `shower ${shower}`, ui.view.selectedOptions[0].text].filter(Boolean).join(", ");
    const title = `${subject}, coloured by ${by}${cut ? `, score ≥ ${cut}` : ""}`;
    ui.sampling.textContent = footnote;
    return drawPanel(ui.display, panel, { select, subject, title, footnote, scene: ranges.length === 3 && sceneLayout(ranges, ui.display) });
  }

  // It follows the display's menu, and has none of its own that could disagree.
  function showCloseUp() {
    const { options } = current.closeUp.choice;
    card.hidden = options.length === 0;
    if (card.hidden) return undefined;
    const chosen = options.find(([shower]) => shower === Number(ui.shower.value));
    const [shower, text] = chosen ?? options[0];
    card.querySelector(".shown").textContent = chosen ? text : `The largest, until you choose one above: ${text}`;
    const hint = text.endsWith("drawn)") ? [" To draw them all: ", command(current.sample, current.brick, shower)] : [];
    card.querySelector(".caption").replaceChildren(current.closeUp.caption, ...hint);
    return drawCloseUp(shower);
  }

  function command(sample, brick, shower) {
    const which = shower < 0 ? `--brick ${brick}` : `--shower ${shower}`;
    return element("code", {}, `emshower show FOLDER --sample=${shellWord(sample)} ${which}`);
  }

  function loadBrick(display) {
    current = display;
    ui.brick.value = current.place;
    setOptions(ui.shower, [...(current.focus === null ? [[-1, "whole brick"]] : []), ...current.closeUp.choice.options]);
    ui.colour.options[1].disabled = !current.colourings.truth;
    if (!current.colourings.truth) ui.colour.value = "shower";
    drawCloseUp = layOutPanels(card, current.closeUp);
  }

  // Sets a menu if it offers that value, and says whether it does.
  function pick(menu, value) {
    const offered = [...menu.options].some((option) => option.value === String(value) && !option.disabled);
    if (offered) menu.value = value;
    return offered;
  }

  // Set the menus, or say how to see what the page lacks.
  function choose(sample, brick, shower) {
    const display = content.displays.find((each) => each.sample === sample && each.brick === brick);
    if (display && display !== current) loadBrick(display);
    const held = display && pick(ui.shower, shower);
    if (display && !held) ui.shower.selectedIndex = 0;
    ui.absent.hidden = !!held;
    ui.absent.replaceChildren("This page does not hold those tracks. To see them: ", command(sample, brick, shower));
  }

  function recall() {
    const state = readAddress();
    if (!state) return false;
    const whole = (text) => (/^-?\d+$/.test(text) ? Number(text) : -1);
    choose(state.sample ?? current.sample, whole(state.brick), whole(state.shower));
    if (!pick(ui.colour, state.colour)) ui.colour.value = "shower";
    if (!pick(ui.view, state.view) && !pick(ui.view, "3d")) ui.view.value = "xz";
    ui.axes.checked = state.axes !== "off";
    ui.threshold.value = positionOf(Number(state.cut) || 0);
    return true;
  }

  function remember() {
    const cut = thresholdAt(ui.threshold.valueAsNumber);
    writeAddress({
      sample: current.sample,
      brick: current.brick,
      ...(ui.shower.value >= 0 && { shower: ui.shower.value }),
      colour: ui.colour.value,
      view: ui.view.value,
      ...(cut && { cut }),
      ...(!ui.axes.checked && { axes: "off" }),
    });
  }

  async function draw() {
    onChoice(current.place, Number(ui.shower.value));
    await Promise.all([drawScene(), showCloseUp()]);
  }

  function open(sample, brick, shower) {
    choose(sample, brick, shower);
    remember();
    draw();
  }

  // A dragged slider fires faster than the scene can be drawn.
  function drawSoon() {
    waiting ??= requestAnimationFrame(() => {
      waiting = undefined;
      drawScene();
    });
  }

  setOptions(ui.brick, content.displays.map((each) => [each.place, each.title]));
  if (!hasWebGL()) {
    Object.assign(ui.view.options[0], { disabled: true, text: "3-D (needs WebGL)" });
    ui.view.value = "xz";
  }
  ui.brick.onchange = () => {
    const { sample, brick } = content.displays[ui.brick.selectedIndex];
    open(sample, brick, -1);
  };
  ui.shower.onchange = () => open(current.sample, current.brick, Number(ui.shower.value));
  for (const control of [ui.colour, ui.view, ui.axes, ui.threshold]) {
    control.oninput = drawSoon;
    control.onchange = () => {
      remember();
      drawSoon();
    };
  }
  const section = document.getElementById("event-display");
  addEventListener("hashchange", () => recall() && draw().then(() => goTo(section)));
  loadBrick(content.displays[0]);
  if (recall()) addEventListener("load", () => goTo(section));

  return { draw, open };
}

// The charts of description.py, drawn with plotly.js.
"use strict";

const COLOURS = [...content.negativeColours, ...content.palette];
const GRID = "#e6e9ee";
const PLOT_CONFIG = {
  responsive: true,
  displaylogo: false,
  scrollZoom: false,
  modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
  toImageButtonOptions: { scale: 2 },
};
const SCENE_CONFIG = {
  ...PLOT_CONFIG,
  modeBarButtons: [["toImage", "zoom3d", "pan3d", "tableRotation", "resetCameraLastSave3d"]],
  displayModeBar: true,
};

// plotly.js reads tags and links in its labels.
function literal(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function layerRows(layer, columns, select) {
  const rows = select(layer, columns, allRows(columns));
  if (!layer.within) return rows;
  const [name, low, high] = layer.within;
  return rows.filter((row) => columns[name][row] >= low && columns[name][row] < high);
}

// The rows of each colour, background first.
function coloured(layer, columns, rows) {
  if (!layer.by) return [[layer.colour, rows]];
  const groups = COLOURS.map((colour) => [colour, []]);
  for (const row of rows) {
    const number = columns[layer.by][row];
    groups[number < 0 ? -1 - number : content.negativeColours.length + (number % content.palette.length)][1].push(row);
  }
  return groups.filter(([, own]) => own.length);
}

// One coordinate of the segments' ends, with a gap after each segment.
function segmentEnds(layer, columns, name, rows) {
  const ends = new Float64Array(3 * rows.length).fill(NaN);
  const slope = columns[`t${name}`];
  rows.forEach((row, i) => {
    const half = ((slope ? slope[row] : 1) * layer.size) / 2;
    ends[3 * i] = columns[name][row] - half;
    ends[3 * i + 1] = columns[name][row] + half;
  });
  return ends;
}

function trace(layer, columns, rows, colour, panel) {
  const scene = panel.axes.length === 3;
  const flat = panel.axes[1].names.length > 0;
  const pick = (name) => rows.map((row) => columns[name][row]);
  const made = { type: scene ? "scatter3d" : "scatter", name: literal(layer.label), showlegend: !!layer.label };
  layer.columns.forEach((name, i) => {
    made["xyz"[i]] = layer.mark === "segments" ? segmentEnds(layer, columns, name, rows) : pick(name);
  });
  made.hoverinfo = flat ? "x+name" : layer.label ? "x+y+z+name" : "x+y+z";
  if (layer.mark === "bars") {
    return { ...made, type: "bar", orientation: flat ? "h" : "v", width: layer.size, marker: { color: colour } };
  }
  if (layer.mark === "points") {
    if (layer.errors) {
      const [values, low, high] = [made[flat ? "x" : "y"], ...layer.errors.map(pick)];
      const [array, arrayminus] = [values.map((v, i) => high[i] - v), values.map((v, i) => v - low[i])];
      made[flat ? "error_x" : "error_y"] = { array, arrayminus, color: colour, thickness: 1.2, width: 0 };
    }
    if (columns.shower && columns.energy) {
      made.text = rows.map((row) => `shower ${columns.shower[row]}: ${columns.energy[row].toFixed(1)} GeV`);
      made.hoverinfo = "text";
    }
    return { ...made, mode: "markers", marker: { color: colour, size: layer.size * (scene ? 0.8 : 1.3) } };
  }
  const thin = colour === COLOURS[0];
  const width = layer.mark === "segments" ? (thin ? 0.6 : 1.2) : layer.size;
  const line = { color: colour, width: scene ? 2 * width : width, dash: layer.mark === "dashes" ? "dash" : "solid" };
  if (layer.mark !== "line" || columns.shower) made.hoverinfo = "skip";
  return { ...made, mode: "lines", line };
}

// Ticks at 1, 2 and 5 over a few decades, and at powers of ten over many. plotly.js's own labels run together.
function logTicks(values) {
  const positive = values.filter((value) => value > 0);
  if (positive.length === 0) return {};
  const [low, high] = [Math.min, Math.max].map((pick) => Math.log10(positive.reduce((a, b) => pick(a, b))));
  if (high - low > 2.5) return { dtick: Math.ceil((high - low) / 8), exponentformat: "power" };
  const decades = [-1, 0, 1, 2, 3, 4].map((step) => Math.floor(low) + step);
  const tickvals = decades.flatMap((power) => [1, 2, 5].map((digit) => Number(`${digit}e${power}`)));
  return { tickvals, ticktext: tickvals.map(String), ...(high - low < 0.7 && { range: [low - 0.4, high + 0.4] }) };
}

function axisLayout(axis, values) {
  const layout = { title: { text: axis.label, standoff: 8 }, gridcolor: GRID, zeroline: false, hoverformat: ".4~g" };
  Object.assign(layout, { showline: true, linecolor: "#9aa3b0", ticks: "outside", ticklen: 3, automargin: true });
  if (axis.log) Object.assign(layout, { type: "log" }, logTicks(values()));
  if (axis.limits) layout.range = [...axis.limits];
  if (axis.names.length) {
    const [tickvals, ticktext] = [[...axis.names.keys()], axis.names.map(literal)];
    Object.assign(layout, { tickvals, ticktext, range: [axis.names.length - 0.4, -0.6] });
  }
  return layout;
}

// Draw a panel. `select(layer, columns, rows)` says which rows to show, and `extra` adds to the layout.
function drawPanel(target, panel, select, extra = {}) {
  const traces = panel.layers.flatMap((layer) => {
    const columns = table(layer.table);
    const groups = coloured(layer, columns, layerRows(layer, columns, select));
    return groups.map(([colour, rows]) => trace(layer, columns, rows, colour, panel));
  });
  const [xaxis, yaxis, zaxis] = panel.axes.map((axis, i) => axisLayout(axis, () => traces.flatMap((t) => t["xyz"[i]])));
  const labels = panel.layers.filter((layer) => layer.label).length;
  const layout = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#1c2430" },
    title: { text: literal(panel.title), font: { size: 13 }, x: 0.5, xref: "paper", y: 1, yanchor: "top", pad: { t: 8 } },
    margin: { l: 62, r: 14, t: 30 + (panel.title && labels ? 18 : 0), b: 46 },
    legend: labels > 5 ? { font: { size: 11 } } : { orientation: "h", x: 0.5, xanchor: "center", y: 1, yanchor: "bottom" },
    showlegend: labels > 0,
    hovermode: "closest",
    ...extra,
  };
  if (zaxis) {
    for (const axis of [xaxis, yaxis, zaxis]) Object.assign(axis, { showspikes: false, nticks: 7 });
    Object.assign(layout, { margin: { l: 0, r: 0, t: 0, b: 0 }, scene: { xaxis, yaxis, zaxis, ...extra.scene } });
  } else {
    Object.assign(layout, { xaxis, yaxis: panel.to_scale ? { ...yaxis, scaleanchor: "x" } : yaxis });
  }
  return Plotly.react(target, traces, layout, zaxis ? SCENE_CONFIG : PLOT_CONFIG);
}

// Lay a chart out in a card. Returns `draw()`, and `choose(value)`, which draws another option.
function layOutChart(card, chart) {
  const names = Math.max(...chart.panels.map((panel) => panel.axes[1].names.length));
  const targets = chart.panels.map(() => element("div", { style: `height: ${Math.max(310, 90 + 22 * names)}px` }));
  const style = `--across: ${Math.min(chart.across, targets.length)}`;
  card.querySelectorAll(".js-plotly-plot").forEach((old) => Plotly.purge(old));
  card.querySelector("select")?.remove();
  card.querySelector(".card-body").replaceChildren(element("div", { className: "panels", style }, ...targets));

  const menu = element("select", { ariaLabel: "Shown", onchange: draw });
  if (chart.choice) {
    setOptions(menu, chart.choice.options);
    card.querySelector(".card-head").append(menu);
  }

  function select(layer, columns, rows) {
    const [column, value] = [chart.choice && columns[chart.choice.column], Number(menu.value)];
    return column ? rows.filter((row) => column[row] === value) : rows;
  }

  function draw() {
    return Promise.all(chart.panels.map((panel, i) => drawPanel(targets[i], panel, select)));
  }

  function choose(value) {
    if (!chart.choice.options.some(([option]) => option === value)) return;
    menu.value = value;
    draw();
  }

  return { draw, choose };
}

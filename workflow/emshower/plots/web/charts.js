// The charts of description.py, drawn with plotly.js.
"use strict";

const COLOURS = [content.pale, ...content.palette];
const GRID = "#e6e9ee";

// plotly.js reads tags and links in its labels.
function literal(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

// plotly.js cuts a long label off, so it is broken into lines: at spaces and commas, or else anywhere.
function wrapped(text, width) {
  const lines = text.match(new RegExp(`.{1,${width}}(?:$|(?<=[ ,]))|.{1,${width}}`, "gsu")) ?? [];
  return lines.map(literal).join("<br>");
}

// A layer's text, with a row's values in place of the columns' names.
function filled(text, layer, columns, row) {
  return text.replace(/{(\w+)}/g, (_, name) => {
    const value = columns[name][row];
    if (name === "sample") return layer.samples[value];
    if (Number.isNaN(value)) return "–";
    if (isLabel(name)) return value;
    return Math.abs(value) >= 1000 ? counted(Math.round(value)) : Number(value.toPrecision(3));
  });
}

function layerRows(layer, columns, select) {
  const rows = select(layer, columns, allRows(columns));
  if (!layer.within) return rows;
  const [name, low, high] = layer.within;
  return rows.filter((row) => columns[name][row] >= low && columns[name][row] < high);
}

// The rows of each colour that has any, background first.
function coloured(layer, columns, rows) {
  if (!layer.by) return rows.length ? [[layer.colour, rows]] : [];
  const groups = COLOURS.map((colour) => [colour, []]);
  for (const row of rows) {
    const number = columns[layer.by][row];
    groups[number < 0 ? 0 : 1 + (number % content.palette.length)][1].push(row);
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
  const label = layer.mark === "discs" ? filled(layer.label, layer, columns, rows[0]) : layer.label;
  const made = { type: scene ? "scatter3d" : "scatter", name: wrapped(label, 36), legendgroup: label };
  layer.columns.forEach((name, i) => {
    made["xyz"[i]] = layer.mark === "segments" ? segmentEnds(layer, columns, name, rows) : pick(name);
  });
  made.hoverinfo = layer.hover ? "text" : "skip";
  if (layer.hover) {
    const prefix = label && layer.mark !== "discs" ? `${literal(label)}<br>` : "";
    made.hovertext = rows.map((row) => prefix + wrapped(filled(layer.hover, layer, columns, row), 44));
  }
  if (layer.mark === "bars") {
    const [width, base] = [columns[layer.size] ? pick(layer.size) : layer.size, layer.base ? pick(layer.base) : 0];
    return { ...made, type: "bar", orientation: flat ? "h" : "v", width, base, marker: { color: colour } };
  }
  if (layer.mark === "discs") {
    const marker = { color: colour, size: 1.3 * layer.size, line: { color: "white", width: 1.5 } };
    const [numbers, textfont] = [pick(layer.by), { color: "white", size: 10 }];
    return { ...made, mode: "markers+text", marker, text: numbers.map(String), textfont, legendrank: numbers[0] + 1 };
  }
  if (layer.mark === "points") {
    if (layer.errors) {
      const [values, low, high] = [made[flat ? "x" : "y"], ...layer.errors.map(pick)];
      const [array, arrayminus] = [values.map((v, i) => high[i] - v), values.map((v, i) => v - low[i])];
      made[flat ? "error_x" : "error_y"] = { array, arrayminus, color: colour, thickness: 1.2, width: 0 };
    }
    return { ...made, mode: "markers", marker: { color: colour, size: layer.size * (scene ? 0.8 : 1.3) } };
  }
  const width = layer.mark === "segments" ? (layer.thickness ?? (colour === content.pale ? 0.6 : 1.2)) : layer.size;
  const line = { color: colour, width: scene ? 2 * width : width, dash: layer.mark === "dashes" ? "dash" : "solid" };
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
  if (axis.whole && values().every((value) => value < 6)) layout.dtick = 1;
  if (axis.limits) layout.range = [...axis.limits];
  if (axis.names.length) {
    const [tickvals, ticktext] = [[...axis.names.keys()], axis.names.map((name) => wrapped(name, 26))];
    Object.assign(layout, { tickvals, ticktext, range: [axis.names.length - 0.4, -0.6] });
  }
  return layout;
}

// Draw a panel. `select(layer, columns, rows)` says which rows to show, and `title` what a saved picture shows.
// A zoom lasts for as long as the `subject` stays the same.
function drawPanel(target, panel, { select, title, footnote, subject = title, scene }) {
  const traces = panel.layers.flatMap((layer) => {
    const columns = table(layer.table);
    const groups = coloured(layer, columns, layerRows(layer, columns, select));
    if (layer.mark === "discs") groups.reverse(); // the first lies on top
    return groups.map(([colour, rows]) => trace(layer, columns, rows, colour, panel));
  });
  const named = new Set([""]);
  for (const each of traces) each.showlegend = named.size < named.add(each.name).size;
  const [xaxis, yaxis, zaxis] = panel.axes.map((axis, i) => axisLayout(axis, () => traces.flatMap((t) => t["xyz"[i]])));
  const layout = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#1c2430" },
    margin: { l: 62, r: 30, t: 10, b: 46 },
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", itemsizing: "constant", traceorder: "normal" },
    showlegend: named.size > 1,
    modebar: { orientation: "v" },
    barmode: "overlay",
    hovermode: "closest",
    uirevision: subject,
  };
  if (zaxis) {
    for (const axis of [xaxis, yaxis, zaxis]) Object.assign(axis, { showspikes: false, nticks: 7 });
    Object.assign(layout, { margin: { l: 0, r: 0, t: 0, b: 0 }, scene: { xaxis, yaxis, zaxis, ...scene } });
  } else {
    Object.assign(layout, { xaxis, yaxis: panel.to_scale ? { ...yaxis, scaleanchor: "x" } : yaxis });
  }
  if (traces.length === 0) layout.annotations = [{ text: "Nothing to show", showarrow: false, xref: "paper", yref: "paper", x: 0.5, y: 0.5 }];
  // plotly.js resets the axes to the first ranges that it drew in an element, so a new subject needs a new plot.
  if (target.layout?.uirevision !== subject) Plotly.purge(target);
  target.picture = { title, footnote };
  const tools = zaxis ? ["zoom3d", "pan3d", "tableRotation", "resetCameraLastSave3d"] : ["zoom2d", "pan2d", "resetScale2d"];
  const config = { responsive: true, displaylogo: false, scrollZoom: false, modeBarButtons: [[saveButton(), ...tools]] };
  return Plotly.react(target, traces, layout, zaxis ? { ...config, displayModeBar: true } : config);
}

// Lay a chart's panels out in a card. Returns `draw(value)`, which draws that option of its choice.
function layOutPanels(card, chart) {
  const names = Math.max(...chart.panels.map((panel) => panel.axes[1].names.reduce((sum, name) => sum + Math.ceil(name.length / 26), 0)));
  const long = chart.panels.some((panel) => panel.layers.filter((layer) => layer.label).length > 6 || panel.layers.some((layer) => layer.mark === "discs"));
  const height = Math.max(long ? 380 : 310, 90 + 22 * names);
  const targets = chart.panels.map(() => element("div", { style: `height: ${height}px` }));
  const figures = chart.panels.map((panel, i) => element("figure", {}, element("figcaption", {}, panel.title), targets[i]));
  const style = `--across: ${Math.min(chart.across, targets.length)}`;
  card.querySelectorAll(".js-plotly-plot").forEach((old) => Plotly.purge(old));
  card.querySelector(".card-body").replaceChildren(element("div", { className: "panels", style }, ...figures));

  return (value) => {
    const option = chart.choice?.options.find(([each]) => each === value)?.[1];
    const select = (layer, columns, rows) => {
      const column = chart.choice && columns[chart.choice.column];
      return column ? rows.filter((row) => column[row] === value) : rows;
    };
    const drawn = chart.panels.map((panel, i) => {
      const axes = targets.length > 1 ? panel.axes.map((axis) => axis.label).filter(Boolean) : [];
      const title = [chart.title, option, panel.title || axes.reverse().join(" against ")].filter(Boolean).join(", ");
      return drawPanel(targets[i], panel, { select, title, footnote: chart.footnote });
    });
    return Promise.all(drawn);
  };
}

// The same with a menu for its choice. Returns `draw()`, and `choose(value)`, which draws another option.
function layOutChart(card, chart) {
  const [drawOption, options] = [layOutPanels(card, chart), chart.choice?.options ?? []];
  const menu = element("select", { ariaLabel: "Shown", onchange: draw });
  setOptions(menu, options);
  if (options.length) {
    card.querySelector(".card-head").append(options.length > 1 ? menu : element("span", { className: "shown" }, options[0][1]));
  }

  function draw() {
    return drawOption(Number(menu.value));
  }

  function choose(value) {
    if (value === Number(menu.value) || !options.some(([option]) => option === value)) return;
    menu.value = value;
    draw();
  }

  return { draw, choose };
}

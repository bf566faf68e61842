// Saving a plot as a picture that can stand alone: it gets a title, its footnote, and a name to match.
"use strict";

const PICTURE = { format: "png", width: 1300, height: 640, scale: 2 };

function fileName(title) {
  const words = title.replaceAll("≥", "from").toLowerCase().match(/[\p{L}\p{N}_]+(?:\.\d+)?/gu) ?? [];
  return words.join("-").slice(0, 120).replaceAll(".", "_");
}

function savePicture(plot) {
  const [text, note] = [wrapped(plot.picture.title, 100), wrapped(plot.picture.footnote, 160)];
  const lines = (each) => (each ? each.split("<br>").length : 0);
  const layout = {
    ...structuredClone(plot.layout),
    title: { text, font: { size: 15 }, x: 0.5, y: 1, yanchor: "top", pad: { t: 26 }, subtitle: { text: note, font: { size: 11 } } },
    legend: { itemsizing: "constant", traceorder: "normal" },
  };
  layout.margin.t = 26 + 21 * lines(text) + 16 * lines(note);
  return Plotly.downloadImage({ data: plot.data, layout }, { ...PICTURE, filename: fileName(plot.picture.title) });
}

function saveButton() {
  return { name: "save", title: "Save as a picture", icon: Plotly.Icons.camera, click: savePicture };
}

// What page.py embedded. Text from it enters the document only as textContent.
"use strict";

const content = JSON.parse(document.getElementById("content").textContent);
const ARRAYS = { int8: Int8Array, int16: Int16Array, float32: Float32Array, float64: Float64Array };
const unpacked = [];

// A table's columns, decoded on first use so that a page of many bricks opens as fast as a page of one.
function table(number) {
  unpacked[number] ??= Object.fromEntries(
    Object.entries(content.tables[number]).map(([name, [kind, text]]) => {
      const binary = atob(text);
      const bytes = new Uint8Array(binary.length);
      for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
      return [name, new ARRAYS[kind](bytes.buffer)];
    }),
  );
  return unpacked[number];
}

function allRows(columns) {
  return Array.from(Object.values(columns)[0].keys());
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function setOptions(select, options) {
  select.replaceChildren();
  for (const [value, text] of options) select.add(new Option(text, value));
}

const WHOLE = new Intl.NumberFormat("en");

function counted(number) {
  return WHOLE.format(number);
}

// These columns hold names, not amounts.
function isLabel(key) {
  return /^(brick|shower|cluster)$/.test(key);
}

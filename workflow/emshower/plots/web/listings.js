// Tables that sort and filter. Only one page of rows is in the document, however many there are.
"use strict";

const PAGE_ROWS = 12;
const TEXT_ORDER = new Intl.Collator("en", { numeric: true });

function cellText(column, columns, row) {
  const value = columns[column.key][row];
  if (column.names.length) return column.names[value];
  if (Number.isNaN(value)) return "–";
  const text = column.digits || column.unit || isLabel(column.key) ? value.toFixed(column.digits) : counted(value);
  const error = column.error ? columns[column.error][row] : NaN;
  return Number.isNaN(error) ? text : `${text} ± ${error.toFixed(column.digits)}`;
}

// Numbers to sort by: the column itself, or each text's rank in the alphabet.
function sortKeys(column, columns) {
  if (!column.names.length) return columns[column.key];
  const rank = [];
  const order = [...column.names.keys()].sort((a, b) => TEXT_ORDER.compare(column.names[a], column.names[b]));
  order.forEach((index, i) => (rank[index] = i));
  return Float64Array.from(columns[column.key], (index) => rank[index]);
}

const COMPARE = {
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
  "=": (a, b) => a === b,
};

// A test of rows for one word of a filter: `energy>10` or `incoming=yes` for a column by its heading, or else any part
// of a name, or the number of a brick or shower. Numbers are compared as they are shown.
function rowTest(word, listing, columns) {
  const [, heading, sign, wanted] = word.match(/^([^<>=]+)([<>]=?|=)(.*)$/) ?? [];
  const named = (label) => label.toLowerCase().replaceAll(" ", "_") === heading;
  const column = listing.columns.find((each) => named(each.label) || named(each.key));
  if (column && wanted === "") return () => true; // it is still being typed
  if (column?.names.length) return (row) => sign === "=" && column.names[columns[column.key][row]].toLowerCase() === wanted;
  if (column) return (row) => COMPARE[sign](Number(columns[column.key][row].toFixed(column.digits)), Number(wanted));
  const tests = listing.columns.map(({ key, names }) => {
    const found = names.map((name) => name.toLowerCase().includes(word));
    return (row) => (isLabel(key) ? String(columns[key][row]) === word : found[columns[key][row]]);
  });
  return (row) => tests.some((test) => test(row));
}

// Lay a listing out in a card. `open(columns, row)`, if given, is what a click or Enter on a row does.
// Returns `mark(test)`, which marks the row that passes `test(columns, row)` and turns to its page.
function layOutListing(card, listing, open) {
  const columns = table(listing.table);
  const pageRows = allRows(columns).length <= 4 * PAGE_ROWS && !open ? 4 * PAGE_ROWS : PAGE_ROWS;
  const alignment = (column) => (column.names.length ? "text" : "");
  let [ordered, rows, first, marked] = [allRows(columns), allRows(columns), 0, undefined];

  const heads = listing.columns.map((column) => {
    const label = [element("span", {}, column.label), element("small", {}, column.unit)];
    const meaning = content.terms[column.label];
    const head = element("th", { className: alignment(column), scope: "col" }, element("button", meaning && { title: meaning }, ...label));
    head.onclick = () => sort(column, head);
    return head;
  });
  const body = element("tbody");
  const sheet = element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body);
  card.querySelector(".card-body").append(element("div", { className: "scroll" }, sheet));

  const example = listing.columns.find((column) => column.key === "energy") ? "electron energy>10" : "a name, or heading>10";
  const search = element("input", { type: "search", placeholder: `Filter: ${example}`, ariaLabel: "Filter", oninput: filter });
  const turn = (step) => () => first + step >= 0 && first + step < rows.length && show(first + step);
  const back = element("button", { ariaLabel: "Previous rows", onclick: turn(-pageRows) }, "‹");
  const on = element("button", { ariaLabel: "Next rows", onclick: turn(pageRows) }, "›");
  const range = element("span", { role: "status" });
  if (ordered.length > pageRows) {
    card.querySelector(".card-head").append(search, element("div", { className: "pager" }, range, back, on));
  }

  // Rising, then falling, then as it came.
  function sort(column, head) {
    const direction = { null: "ascending", ascending: "descending" }[head.getAttribute("aria-sort")];
    for (const other of heads) other.removeAttribute("aria-sort");
    ordered = allRows(columns);
    if (direction) {
      const [keys, sign] = [sortKeys(column, columns), direction === "ascending" ? 1 : -1];
      head.setAttribute("aria-sort", direction);
      ordered.sort((a, b) => Number.isNaN(keys[a]) - Number.isNaN(keys[b]) || sign * (keys[a] - keys[b]) || 0);
    }
    filter();
  }

  function filter() {
    const words = search.value.toLowerCase().replace(/\s*([<>=]+)\s*/g, "$1").split(/\s+/).filter(Boolean);
    const tests = words.map((word) => rowTest(word, listing, columns));
    rows = ordered.filter((row) => tests.every((test) => test(row)));
    show(0);
  }

  function reveal(index) {
    const start = index - (index % pageRows);
    if (start !== first) show(start);
    return body.rows[index - first];
  }

  function onKey(event, index) {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: pageRows, PageUp: -pageRows, Home: -Infinity, End: Infinity }[event.key];
    if (step) reveal(Math.min(Math.max(index + step, 0), rows.length - 1)).focus();
    else if (event.key === "Enter" || event.key === " ") open(columns, rows[index]);
    else return;
    event.preventDefault();
  }

  function line(row, place) {
    const cells = listing.columns.map((column) => {
      const text = cellText(column, columns, row);
      return element("td", { className: alignment(column), title: text.length > 40 ? text : "" }, text);
    });
    // Tab stops at the first row only, and the arrow keys go on from there.
    const link = { className: "link", tabIndex: place ? -1 : 0, onclick: () => open(columns, row), onkeydown: (event) => onKey(event, first + place) };
    const made = element("tr", open ? link : {}, ...cells);
    if (row === marked) made.setAttribute("aria-current", "true");
    return made;
  }

  function show(start) {
    const end = Math.min((first = start) + pageRows, rows.length);
    const none = element("tr", {}, element("td", { colSpan: heads.length }, "No row matches the filter."));
    body.replaceChildren(...(rows.length || !search.value ? rows.slice(first, end).map(line) : [none]));
    range.textContent = `${counted(Math.min(first + 1, end))} to ${counted(end)} of ${counted(rows.length)}`;
    // A disabled button would lose the keyboard's focus.
    back.setAttribute("aria-disabled", first === 0);
    on.setAttribute("aria-disabled", end === rows.length);
  }

  function mark(test) {
    const row = ordered.find((each) => test(columns, each));
    if (row === marked) return;
    const index = rows.indexOf((marked = row));
    show(index < 0 ? first : index - (index % pageRows));
  }

  show(0);
  return { mark };
}

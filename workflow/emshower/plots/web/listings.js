// Tables that sort and filter. Only one page of rows is in the document, however many there are.
"use strict";

const PAGE_ROWS = 12;
const TEXT_ORDER = new Intl.Collator("en", { numeric: true });

function cellText(column, columns, row) {
  const value = columns[column.key][row];
  if (column.names.length) return column.names[value];
  if (Number.isNaN(value)) return "–";
  const text = column.digits || column.unit || /^(brick|shower)$/.test(column.key) ? value.toFixed(column.digits) : counted(value);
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

// Lay a listing out in a card. `open(columns, row)`, if given, is what a click on a row does.
function layOutListing(card, listing, open) {
  const columns = table(listing.table);
  const ordered = allRows(columns);
  const pageRows = ordered.length <= 4 * PAGE_ROWS && !open ? 4 * PAGE_ROWS : PAGE_ROWS;
  const alignment = (column) => (column.names.length ? "text" : "");
  let first = 0;

  const heads = listing.columns.map((column) => {
    const label = [element("span", {}, column.label), element("small", {}, column.unit)];
    const head = element("th", { className: alignment(column), scope: "col" }, element("button", {}, ...label));
    head.onclick = () => sort(column, head);
    return head;
  });
  const body = element("tbody");
  const sheet = element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body);
  card.querySelector(".card-body").append(element("div", { className: "scroll" }, sheet));

  const label = `Filter by ${listing.columns[0].label.toLowerCase()}`;
  const search = element("input", { type: "search", placeholder: label, ariaLabel: label, oninput: () => show(0) });
  const back = element("button", { ariaLabel: "Previous rows", onclick: () => show(first - pageRows) }, "‹");
  const on = element("button", { ariaLabel: "Next rows", onclick: () => show(first + pageRows) }, "›");
  const range = element("span");
  if (ordered.length > pageRows) {
    card.querySelector(".card-head").append(search, element("div", { className: "pager" }, range, back, on));
  }

  function sort(column, head) {
    const sign = head.ariaSort === "ascending" ? -1 : 1;
    for (const other of heads) other.removeAttribute("aria-sort");
    head.ariaSort = sign > 0 ? "ascending" : "descending";
    const keys = sortKeys(column, columns);
    ordered.sort((a, b) => Number.isNaN(keys[a]) - Number.isNaN(keys[b]) || sign * (keys[a] - keys[b]) || 0);
    show(0);
  }

  function line(row) {
    const cells = listing.columns.map((column) => {
      const text = cellText(column, columns, row);
      return element("td", { className: alignment(column), title: text.length > 40 ? text : "" }, text);
    });
    return element("tr", open ? { className: "link", onclick: () => open(columns, row) } : {}, ...cells);
  }

  function show(start) {
    const { key, names } = listing.columns[0];
    const matches = names.map((name) => name.toLowerCase().includes(search.value.toLowerCase()));
    const rows = ordered.filter((row) => matches[columns[key][row]]);
    const end = Math.min((first = start) + pageRows, rows.length);
    body.replaceChildren(...rows.slice(first, end).map(line));
    range.textContent = `${counted(Math.min(first + 1, end))} to ${counted(end)} of ${counted(rows.length)}`;
    [back.disabled, on.disabled] = [first === 0, end === rows.length];
  }

  show(0);
}

// Fill the page: tables at once, then one chart at a time, so that it answers while the rest is drawn.
"use strict";

function shellWord(text) {
  return /^[\w.+,=@][\w.+,=@-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

async function main() {
  const charts = {};
  const display = content.displays.length ? layOutDisplay((place) => charts.films?.choose(place)) : null;

  function opener(listing) {
    if (!display || !["bricks", "showers"].includes(listing.name)) return undefined;
    return (columns, row) => {
      const sample = shellWord(listing.columns[0].names[columns.sample[row]]);
      const shower = columns.shower ? columns.shower[row] : -1;
      const which = shower < 0 ? `--brick ${columns.brick[row]}` : `--shower ${shower}`;
      display.open(columns.place[row], shower, `emshower show FOLDER --sample=${sample} ${which}`);
      document.getElementById("event-display").scrollIntoView();
    };
  }

  for (const card of document.querySelectorAll("[data-item]")) {
    const item = content.items[card.dataset.item];
    if (item.panels) charts[item.name] = layOutChart(card, item);
    else layOutListing(card, item, opener(item));
  }
  await new Promise((resume) => addEventListener("load", resume));
  for (const each of [display, ...Object.values(charts)].filter(Boolean)) {
    await new Promise((resume) => setTimeout(resume, 20)); // long enough for the browser to paint
    await each.draw();
  }
}

main().finally(() => (document.body.dataset.state = "complete"));

// Fill the page: tables at once, then one chart at a time, so that it answers while the rest is drawn.
"use strict";

async function main() {
  const [charts, listings] = [{}, {}];

  function onChoice(place, shower) {
    charts.films?.choose(place);
    listings.bricks?.mark((columns, row) => columns.place[row] === place);
    listings.showers?.mark((columns, row) => columns.place[row] === place && columns.shower[row] === shower);
  }

  function opener(listing) {
    if (!display || !["bricks", "showers"].includes(listing.name)) return undefined;
    return (columns, row) => {
      display.open(listing.columns[0].names[columns.sample[row]], columns.brick[row], columns.shower?.[row] ?? -1);
      goTo(document.getElementById("event-display"));
    };
  }

  const display = content.displays.length ? layOutDisplay(onChoice) : null;
  for (const card of document.querySelectorAll("[data-item]")) {
    const item = content.items[card.dataset.item];
    if (item.panels) charts[item.name] = layOutChart(card, item);
    else listings[item.name] = layOutListing(card, item, opener(item));
  }
  keepAddressOnLinks();
  await new Promise((resume) => addEventListener("load", resume));
  for (const each of [display, ...Object.values(charts)].filter(Boolean)) {
    await new Promise((resume) => setTimeout(resume, 20)); // long enough for the browser to paint
    await each.draw();
  }
}

main().finally(() => (document.body.dataset.state = "complete"));

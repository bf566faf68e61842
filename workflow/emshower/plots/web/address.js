// The display's state in the page's address, as in report.html#sample=demo&brick=2&shower=55&colour=truth.
"use strict";

// Null if the address names no brick.
function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return given.has("brick") ? Object.fromEntries(given) : null;
}

// It replaces the address, so that the browser's back button leaves the page and does not undo each step of a slider.
function writeAddress(state) {
  history.replaceState(null, "", `#${new URLSearchParams(state)}`);
}

// A link to a section would take the place of that state.
function keepAddressOnLinks() {
  for (const link of document.querySelectorAll("nav a")) {
    link.onclick = (event) => {
      if (!readAddress()) return;
      event.preventDefault();
      goTo(document.getElementById(link.hash.slice(1)));
    };
  }
}

function goTo(section) {
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
}

// The address holds the filters and the open case. The page is drawn from it alone, so Back,
// a reload and a link that is sent to someone all show the same.

const noCase = { subject: "", scenario: "" };
const start = { ...noFilters, ...noCase };
const hasCase = (at) => at.subject !== "" || at.scenario !== "";
const cellAt = (at) => cells.find((cell) => cell.subject === at.subject && cell.scenario === at.scenario);
const fragmentOf = (at) => "#" + new URLSearchParams(Object.keys(start).filter((name) => at[name]).map((name) => [name, at[name]]));

function placeOf(fragment) {
  const given = new URLSearchParams(fragment.slice(1));
  return Object.fromEntries(Object.keys(start).map((name) => [name, given.get(name) ?? ""]));
}

let place = start;
// opener is the link that opened the panel, if a cell did not.
let opener = null;
let wasTyping = false;

function show(next) {
  const before = place, cell = cellAt(next);
  place = next;
  if (cells.length && !sameFilters(before, next)) {
    drawForm(next);
    drawMatrix(next);
  }
  markOpen(cell);
  if (before.subject === next.subject && before.scenario === next.scenario) return;
  byId("evidence").hidden = !hasCase(next);
  if (cell) drawEvidence(cell);
  else if (hasCase(next)) drawAbsence(next);
  (hasCase(next) ? byId("evidence") : (opener ?? buttonOf(cellAt(before))))?.focus({ preventScroll: true });
}

// Letters that are typed in a row make one step of the history.
function go(next, { typing = false } = {}) {
  if (fragmentOf(next) !== fragmentOf(place)) history[typing && wasTyping ? "replaceState" : "pushState"](null, "", fragmentOf(next));
  wasTyping = typing;
  show(next);
}

function openCase({ subject, scenario }) {
  opener = null;
  go({ ...place, subject, scenario });
  byId("evidence").focus({ preventScroll: true });
}

const closeCase = () => go({ ...place, ...noCase });
const showCases = () => byId("filters")?.scrollIntoView();

function followAddress() {
  const before = place;
  wasTyping = false;
  show(placeOf(location.hash));
  if (place.cause && place.cause !== before.cause) showCases();
  if (!opener) buttonOf(cellAt(place))?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

// The browser would do nothing for a link to the address that it already has.
function followLink(event) {
  const link = event.target.closest('a[href^="#"][href*="="]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const next = placeOf(link.hash);
  opener = hasCase(next) ? link : null;
  go(next);
  if (hasCase(next)) return;
  showCases();
  byId("matrix")?.querySelector("button")?.focus({ preventScroll: true });
}

byId("theme").hidden = false;
byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
});

if (cells.length) {
  startForm();
  byId("matrix").addEventListener("click", ({ target }) => target.dataset.cell && openCase(cells[target.dataset.cell]));
  if (sameFilters(placeOf(location.hash), start)) drawMatrix(start);
}
addEventListener("click", followLink);
addEventListener("keydown", ({ key }) => key === "Escape" && hasCase(place) && closeCase());
addEventListener("hashchange", followAddress);
followAddress();

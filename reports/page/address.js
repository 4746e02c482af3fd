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
  guardCoveredPage();
  if (hasCase(next)) {
    if (cell) drawEvidence(cell);
    else drawAbsence(next);
    byId("evidence").focus({ preventScroll: true });
  } else {
    byId("evidence").replaceChildren();
    returnFocus(cellAt(before));
  }
}

// The page has just changed its width, so what opened the panel may have moved out of view.
function returnFocus(cell) {
  const button = buttonOf(cell);
  if (opener) opener.focus();
  else (button ?? tabStop())?.focus({ preventScroll: true });
  if (!opener) reveal(button);
  opener = null;
}

// On a narrow screen the panel covers the page, which must then take no focus.
const narrow = matchMedia("(max-width: 60rem)");

function guardCoveredPage() {
  const main = document.querySelector("main");
  const covered = narrow.matches && hasCase(place);
  if (covered && main.contains(document.activeElement)) byId("evidence").focus({ preventScroll: true });
  main.inert = covered;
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
  reveal(buttonOf(cellAt(place)));
}

const closeCase = () => go({ ...place, ...noCase });
const showCases = () => byId("filters")?.scrollIntoView();

function followAddress() {
  const before = place;
  wasTyping = false;
  show(placeOf(location.hash));
  if (place.cause && place.cause !== before.cause) showCases();
  if (!opener) reveal(buttonOf(cellAt(place)));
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
  tabStop()?.focus({ preventScroll: true });
}

byId("theme").hidden = false;
byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
});

if (cells.length) {
  startForm();
  startMatrix();
  withCues(byId("subjects"));
  if (sameFilters(placeOf(location.hash), start)) drawMatrix(start);
}
addEventListener("click", followLink);
addEventListener("keydown", ({ key }) => key === "Escape" && hasCase(place) && closeCase());
addEventListener("message", ({ source }) => source === document.querySelector("iframe")?.contentWindow && closeCase());
narrow.addEventListener("change", guardCoveredPage);
addEventListener("hashchange", followAddress);
followAddress();

"use strict";
// Draws the matrix and a cell's evidence. Whatever came from the results becomes a text
// node or an attribute's value, and never markup.

const byId = (id) => document.getElementById(id);
const { cells, glyphs, meanings, porcupine } = JSON.parse(byId("cells").textContent);
const number = new Intl.NumberFormat("en").format;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}
const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const isolated = (text) => h("bdi", {}, text);
const aside = (...children) => h("span", { class: "aside" }, children);
const label = (verdict) => `${glyphs[verdict]} ${verdict}`;
const distinct = (values) => [...new Set(values)];

// The matrix.

const familyOf = (cell) => (cell.scenario.includes("/") ? cell.scenario.split("/", 1)[0] : "other");
const isProblem = (cell) => cell.verdict !== "pass" && cell.verdict !== "unsupported";
const subjects = distinct(cells.map((cell) => cell.subject));
const withProblems = new Set(cells.filter(isProblem).map((cell) => cell.scenario));
// More than this would hold the browser up, and nobody reads them without a filter.
const mostCells = 5000;
cells.forEach((cell, index) => (cell.index = index));

function filtered() {
  const verdicts = new Set(new FormData(byId("filters")).getAll("verdict"));
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const [family, subject, clause] = ["family", "subject", "clause"].map((id) => byId(id).value);
  const onlyProblems = byId("problems").checked;
  return cells.filter(
    (cell) =>
      verdicts.has(cell.verdict) &&
      (!onlyProblems || withProblems.has(cell.scenario)) &&
      (!family || familyOf(cell) === family) &&
      (!subject || cell.subject === subject) &&
      (!clause || cell.broken?.includes(clause)) &&
      words.every((word) => `${cell.scenario} ${cell.subject}`.toLowerCase().includes(word)),
  );
}

function cellButton(cell, wide) {
  const clauses = cell.broken?.join(", ");
  const title = `${cell.scenario} for ${cell.subject}: ${cell.verdict}${clauses ? ", " + clauses : ""}`;
  const text = label(cell.verdict) + (wide && clauses ? ": " + clauses : "");
  return h("button", { type: "button", class: `badge ${cell.verdict}`, "data-cell": cell.index, title }, text);
}

// One cell spans each run of subjects that a scenario does not concern, so that a
// sparse matrix costs no more than its results.
function matrixRow(row, columns) {
  const name = row[0].scenario;
  const tr = h("tr", {}, h("th", { scope: "row" }, isolated(name.slice(name.indexOf("/") + 1))));
  let next = 0;
  const skipTo = (column) => column > next && tr.append(h("td", { colspan: column - next }));
  for (const cell of row.sort((a, b) => columns.get(a.subject) - columns.get(b.subject))) {
    skipTo(columns.get(cell.subject));
    tr.append(h("td", {}, cellButton(cell, columns.size <= 2)));
    next = columns.get(cell.subject) + 1;
  }
  skipTo(columns.size);
  return tr;
}

function familyBody(family, members, columns) {
  const counts = Map.groupBy(members, (cell) => cell.verdict);
  const totals = ["pass", "fail", "limit", "inconclusive", "unsupported"].filter((v) => counts.has(v)).map((v) => `${number(counts.get(v).length)} ${v}`);
  const heading = h("th", { scope: "rowgroup", colspan: columns.size + 1 }, h("span", {}, isolated(family), " ", aside(totals.join(", "))));
  const rows = [...Map.groupBy(members, (cell) => cell.scenario).values()];
  return h("tbody", {}, h("tr", {}, heading), rows.map((row) => matrixRow(row, columns)));
}

function drawMatrix() {
  const matching = filtered();
  let shown = matching;
  if (matching.length > mostCells) {
    const urgency = (cell) => (cell.verdict === "fail" ? 0 : isProblem(cell) ? 1 : 2);
    shown = matching.toSorted((a, b) => urgency(a) - urgency(b)).slice(0, mostCells);
  }
  const present = new Set(shown.map((cell) => cell.subject));
  const columns = new Map(subjects.filter((subject) => present.has(subject)).map((subject, i) => [subject, i]));
  const inOrder = shown.toSorted((a, b) => (a.scenario > b.scenario) - (a.scenario < b.scenario));
  const head = ["Scenario", ...columns.keys()].map((name) => h("th", { scope: "col" }, isolated(name)));
  const bodies = [...Map.groupBy(inOrder, familyOf)].map(([family, members]) => familyBody(family, members, columns));
  byId("matrix").replaceChildren(shown.length ? h("table", {}, h("thead", {}, h("tr", {}, head)), bodies) : h("p", {}, "No case matches these filters."));
  byId("shown").value =
    `${number(shown.length)} of ${number(cells.length)} cases` + (shown === matching ? "" : ", the worst first; narrow the filters for the rest");
  markCurrent();
}

// A cell's evidence.

let current = null;
let detailLines = null;

function detailsOf(cell) {
  if (!cell.details) return {};
  detailLines ??= byId("details").textContent.split("\n");
  return JSON.parse(detailLines[cell.details - 1]);
}

const section = (title, ...children) => [h("h3", {}, title), children];

function violationView(v) {
  return h(
    "div",
    { class: `violation ${v.claimed ? "fail" : "limit"}` },
    h("p", {}, h("strong", {}, v.clause), " ", aside(v.claimed ? "is claimed, and was violated" : "is not claimed, and was violated", v.runs && " " + v.runs)),
    Object.hasOwn(meanings, v.clause) && h("p", { class: "aside" }, "The promise: ", meanings[v.clause]),
    h("p", {}, h("code", {}, v.detail)),
    v.cited && h("p", {}, "Its documentation says so: ", v.cited),
  );
}

function countsView(counts) {
  const isWrong = (name) => counts[name] > 0 && name !== "owed" && name !== "excused";
  return h("div", { class: "counts" }, Object.keys(counts).map((name) => h("div", { class: isWrong(name) ? "wrong" : "" }, h("strong", {}, number(counts[name])), name)));
}

// The text has Go's escapes. Those stand out, as do U+FFFD and spaces at either end.
function bytesView(caption, text) {
  const pieces = text.split(/(\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8}|\[\d+ bytes\]|.)|\ufffd|^ +| +$)/);
  const shown = pieces.map((piece, i) => (i % 2 && !/^\\["\\]$/.test(piece) ? h("mark", {}, piece.startsWith(" ") ? "␣".repeat(piece.length) : piece) : piece));
  return h("code", { class: "bytes" }, caption && aside(caption), text ? shown : aside("(empty)"));
}

function badRecordsView({ findings, moreFindings }) {
  const row = (f) => {
    const written = (f.line || f.written || !f.arrived) && bytesView(f.arrived && "written", f.written ?? "");
    return h("tr", {}, h("th", { scope: "row" }, f.fate), h("td", {}, isolated(f.line)), h("td", {}, written, f.arrived?.map((piece) => bytesView("arrived", piece))));
  };
  return section(
    "Wrong records",
    h("div", { class: "scroll events" }, h("table", { class: "rows bad-records" }, findings.map(row))),
    moreFindings && h("p", { class: "aside" }, `evidence.json has ${number(moreFindings)} more.`),
  );
}

const signs = new Map([
  ["write", { path: "M-4-4h8v8h-8z", means: "write" }],
  ["rotate", { path: "M0-6l6 6-6 6-6-6z", means: "rotation or trim" }],
  ["deliver", { path: "M0-4a4 4 0 1 0 .01 0z", means: "delivery or answer" }],
  ["crash", { path: "M-5-5l10 10m0-10l-10 10", means: "crash" }],
  ["fault", { path: "M0-5l5 9h-10z", means: "fault" }],
  ["state", { path: "M0-3a3 3 0 1 0 .01 0z", means: "other" }],
  ["skip", { path: "M-5 0h10", means: "left out" }],
]);
const sign = (shape) => svg("svg", { class: "sign", viewBox: "-6 -6 12 12", "aria-hidden": true }, svg("path", { class: shape, d: signs.get(shape).path }));

// Events are spaced by their order, since many share one instant.
function lanesView(entries, choose) {
  const lanes = ["files", "clients", "subject", "sink"].filter((lane) => entries.some((entry) => entry.lane === lane));
  const left = 56, pitch = 22, room = byId("evidence").clientWidth - 42 - left;
  const step = Math.max(9, Math.min(26, room / entries.length));
  const width = left + Math.max(room, step * entries.length), height = pitch * lanes.length;
  const y = (lane) => (lanes.includes(lane) ? pitch * (lanes.indexOf(lane) + 0.5) : height / 2);
  const draw = (entry, i) => {
    const x = left + step * (i + 0.5);
    return [
      entry.shape === "crash" && svg("line", { class: "cut", x1: x, x2: x, y1: 0, y2: height }),
      svg("path", { class: entry.shape, d: signs.get(entry.shape).path, transform: `translate(${x} ${y(entry.lane)})`, click: () => choose(i) }, svg("title", {}, entry.text)),
    ];
  };
  const rails = lanes.map((lane) => [svg("text", { x: 0, y: y(lane) + 4 }, lane), svg("line", { x1: left, x2: width, y1: y(lane), y2: y(lane) })]);
  return h("div", { class: "scroll lanes" }, svg("svg", { width, height, role: "img", "aria-label": "The events of the list below, in lanes" }, rails, entries.map(draw)));
}

function timelineView(entries) {
  // A simulated store's clock may never move.
  const time = (entry) => entries.at(-1).at > 0 && h("td", { class: "number aside" }, `${entry.at.toFixed(3)} s`);
  const rows = entries.map((entry) =>
    h("tr", { class: entry.shape }, time(entry), h("td", {}, sign(entry.shape)), h("td", {}, h("code", {}, entry.text))),
  );
  const choose = (chosen) => {
    rows.forEach((row, i) => row.classList.toggle("chosen", i === chosen));
    rows[chosen].scrollIntoView({ block: "nearest" });
  };
  const legend = [...signs].filter(([shape]) => entries.some((entry) => entry.shape === shape)).map(([shape, { means }]) => h("span", {}, sign(shape), " ", means));
  return section("Timeline", lanesView(entries, choose), h("p", { class: "legend aside" }, legend), h("div", { class: "scroll events" }, h("table", { class: "rows timeline" }, rows)));
}

function replayView(command) {
  const text = h("pre", {}, command);
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(text);
    target.textContent = await Promise.resolve().then(() => navigator.clipboard.writeText(command)).then(() => "Copied", () => "Selected");
  };
  return section("Replay", h("div", { class: "command" }, text, h("button", { type: "button", class: "quiet", click: copy }, "Copy")), h("p", { class: "aside" }, "Run it in this report's folder."));
}

// The frame's script is porcupine's, the data has no markup, and the sandbox gives it no way out.
function porcupineView(view) {
  const frame = h("iframe", { sandbox: "allow-scripts", title: "Porcupine's view", srcdoc: porcupine[0] + JSON.stringify(view) + porcupine[1] });
  return section("Porcupine's view", h("p", { class: "aside" }, "Each box is a call. The line is the longest order that explains them, and ends where none does."), frame);
}

function drawEvidence(cell) {
  const details = detailsOf(cell);
  const heading = h("div", {}, h("h2", {}, isolated(cell.scenario)), h("p", {}, h("span", { class: `badge ${cell.verdict}` }, label(cell.verdict)), " ", isolated(cell.subject)));
  byId("evidence").replaceChildren();
  fill(byId("evidence"), {}, [
    h("header", {}, heading, h("button", { type: "button", class: "quiet", click: () => choose(null) }, "Close")),
    cell.verdict === "pass" && h("p", {}, "Every clause held."),
    cell.reason && h("p", {}, cell.reason),
    cell.violations?.map(violationView),
    cell.counts && countsView(cell.counts),
    cell.cause && section("Cause", h("pre", {}, cell.cause.join("\n"))),
    details.missing?.map((why) => h("p", { class: "gap" }, why)),
    details.findings && badRecordsView(details),
    details.timeline && timelineView(details.timeline),
    details.replay && replayView(details.replay),
    details.view && porcupineView(details.view),
    cell.properties && section("How it ran", h("dl", { class: "properties" }, cell.properties.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]))),
    details.texts?.map(({ title, text }) => h("details", {}, h("summary", {}, title), h("pre", {}, text))),
    details.links && h("details", {}, h("summary", {}, "Files beside this report"), h("ul", {}, details.links.map(([name, href]) => h("li", {}, h("a", { href }, name))))),
  ]);
  byId("evidence").scrollTop = 0;
}

const buttonOf = (cell) => cell && byId("matrix").querySelector(`[data-cell="${cell.index}"]`);
const anchorOf = (cell) => "#" + new URLSearchParams({ subject: cell.subject, scenario: cell.scenario });

function markCurrent() {
  byId("matrix").querySelector("[aria-current]")?.removeAttribute("aria-current");
  buttonOf(current)?.setAttribute("aria-current", "true");
}

function show(cell) {
  const before = current;
  current = cell;
  byId("evidence").hidden = !cell;
  markCurrent();
  if (cell) drawEvidence(cell);
  (cell ? byId("evidence") : buttonOf(before))?.focus({ preventScroll: true });
}

// The address names the open cell, so that it can be sent to someone.
function choose(cell) {
  show(cell);
  history.replaceState(null, "", cell ? anchorOf(cell) : "#");
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  show(cells.find((cell) => cell.subject === wanted.get("subject") && cell.scenario === wanted.get("scenario")) ?? null);
  buttonOf(current)?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

byId("theme").hidden = false;
byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
});

if (cells.length) {
  const options = { family: distinct(cells.map(familyOf)).sort(), subject: subjects, clause: distinct(cells.flatMap((cell) => cell.broken ?? [])).sort() };
  for (const [id, values] of Object.entries(options)) fill(byId(id), {}, values.map((value) => h("option", { value }, value)));
  fill(byId("filters"), { input: drawMatrix, submit: (event) => event.preventDefault() }, []).hidden = false;
  byId("matrix").addEventListener("click", ({ target }) => target.dataset.cell && choose(cells[target.dataset.cell]));
  addEventListener("keydown", ({ key }) => key === "Escape" && current && choose(null));
  addEventListener("hashchange", followAddress);
  drawMatrix();
  followAddress();
}

// A cell's evidence.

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
  drawPanel(heading, [
    cell.verdict === "pass" && h("p", {}, "Every clause held."),
    cell.reason && h("p", {}, cell.reason),
    cell.violations?.map(violationView),
    cell.counts && countsView(cell.counts),
    cell.causes?.length && section("Likely cause", h("ul", {}, cell.causes.map((n) => h("li", {}, causes[n - 1])))),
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
}

// A link may be of another report, or older than this one.
function drawAbsence({ subject, scenario }) {
  const lacks = [
    !subjects.includes(subject) && ["no subject named ", h("code", {}, JSON.stringify(subject))],
    !cells.some((cell) => cell.scenario === scenario) && ["no scenario named ", h("code", {}, JSON.stringify(scenario))],
  ].filter(Boolean);
  const why = lacks.length
    ? ["It has ", lacks[0], lacks[1] && [", and ", lacks[1]], "."]
    : ["It has the scenario ", h("code", {}, scenario), " and the subject ", h("code", {}, subject), ", but no result for the two together."];
  drawPanel(h("h2", {}, "This report has no such case"), h("p", {}, why));
}

function drawPanel(heading, ...body) {
  byId("evidence").replaceChildren();
  fill(byId("evidence"), {}, [h("header", {}, heading, h("button", { type: "button", class: "quiet", click: closeCase }, "Close")), body]);
  byId("evidence").scrollTop = 0;
}

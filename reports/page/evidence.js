// A cell's evidence.

let detailLines = null;

function detailsOf(cell) {
  if (!cell.details) return {};
  detailLines ??= byId("details").textContent.split("\n");
  return JSON.parse(detailLines[cell.details - 1]);
}

const section = (title, ...children) => [h("h3", {}, title), children];

function violationView(v) {
  const { happened, promise } = wordsOf(v.clause);
  const standing = v.claimed ? "The subject promises to keep this rule." : v.cited ? ["Its documentation admits this: ", v.cited] : (v.needs ?? "The subject does not promise to keep this rule.");
  return h(
    "div",
    { class: `violation ${v.claimed ? "fail" : "limit"}` },
    h("p", {}, h("strong", {}, happened), " ", aside(v.runs)),
    h("p", {}, h("code", {}, v.detail)),
    h("p", { class: "aside" }, "The rule (clause ", h("code", {}, v.clause), ")", promise ? `: ${promise} ` : ". ", standing),
  );
}

const countWords = {
  owed: ["owed", "records that had to arrive, or to survive"],
  excused: ["excused", "missing for a reason beyond the subject, or never acknowledged"],
  lost: ["lost", "owed, and missing"],
  repeated: ["repeated", "arrived again"],
  corrupt: ["mangled", "arrived, but not as written"],
};

function countsView(counts) {
  const isWrong = (name) => counts[name] > 0 && name !== "owed" && name !== "excused";
  const tile = ([name, [word, meaning]]) => h("div", { class: isWrong(name) ? "wrong" : "" }, h("strong", {}, `${number(counts[name])} ${word}`), meaning);
  return h("div", { class: "counts" }, Object.entries(countWords).map(tile));
}

// The text has Go's escapes. Those stand out, as do U+FFFD and spaces at either end.
function bytesView(caption, text) {
  const pieces = text.split(/(\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8}|\[\d+ bytes\]|.)|\ufffd|^ +| +$)/);
  const shown = pieces.map((piece, i) => (i % 2 && !/^\\["\\]$/.test(piece) ? h("mark", {}, piece.startsWith(" ") ? "␣".repeat(piece.length) : piece) : piece));
  return h("code", { class: "bytes" }, caption && aside(caption), text ? shown : aside("(empty)"));
}

function wrongRecordsView({ wrong, moreWrong }) {
  const row = (r) => {
    const written = (r.line || r.written || !r.arrived) && bytesView(r.arrived && "written", r.written ?? "");
    return h("tr", {}, h("td", {}, isolated(r.line)), h("td", {}, written, r.arrived?.map((piece) => bytesView("arrived", piece))));
  };
  const group = ({ heading, records }) => h("tbody", {}, h("tr", {}, h("th", { scope: "rowgroup", colspan: 2 }, heading)), records.map(row));
  return section(
    "Wrong records",
    withCues(h("div", { class: "scroll events" }, h("table", { class: "rows bad-records" }, wrong.map(group)))),
    moreWrong && h("p", { class: "aside" }, `evidence.json has ${number(moreWrong)} more.`),
  );
}

function commandView(command) {
  const text = h("pre", {}, command);
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(text);
    target.textContent = await Promise.resolve().then(() => navigator.clipboard.writeText(command)).then(() => "Copied", () => "Selected");
  };
  return h("div", { class: "command" }, text, h("button", { type: "button", class: "quiet", click: copy }, "Copy"));
}

function replayView({ replay, manifest, replayElsewhere }) {
  const note = (...text) => h("p", { class: "aside" }, text);
  return section(
    "Replay",
    note("Run this in the folder that has this report and its ", h("code", {}, "failures"), " directory."),
    commandView(replay),
    manifest && [
      note("That reads the subject's manifest from ", h("code", {}, manifest), ", which is not part of the report. On another machine, install the program and give the path of your copy of the manifest:"),
      commandView(replayElsewhere),
    ],
  );
}

// The frame's script is porcupine's and ours, the data has no markup, and the sandbox gives it no way out.
function callsView(view) {
  const { calls, rows, failing, state } = view;
  const frame = h("iframe", { sandbox: "allow-scripts", title: "The calls, drawn by porcupine", srcdoc: porcupine[0] + JSON.stringify(view) + porcupine[1] });
  frame.style.setProperty("--rows", rows.length);
  const listed = 5;
  const item = ({ Metadata: caller, Description: text }) => h("li", {}, h("code", {}, caller && `${caller}: `, text));
  return section(
    "The order of the calls",
    failing.length && [
      h("p", {}, failing.length > 1 ? "None of these calls can come next:" : "This call cannot come next:"),
      h("ul", { class: "failing" }, failing.slice(0, listed).map((place) => item(calls.History[place])), failing.length > listed && h("li", {}, `${number(failing.length - listed)} more`)),
      state && h("p", {}, "The state by then: ", h("code", {}, state)),
    ],
    frame,
    h("p", { class: "aside" }, "Each box is a call, and time runs to the right. The grey line joins the calls in an order that explains them, and turns red where it cannot go on. Point at a box for the state after it."),
    rows.includes("") && h("p", { class: "aside" }, "An earlier release saved this view without its clients' numbers. Run the case again to get them."),
  );
}

function drawEvidence(cell) {
  const details = detailsOf(cell);
  const heading = h("div", {}, h("h2", {}, isolated(cell.scenario)), h("p", {}, h("span", { class: `badge ${cell.verdict}` }, outcomeOf(cell)), " ", isolated(cell.subject)));
  drawPanel(heading, [
    cell.about && h("p", { class: "about" }, cell.about),
    h("p", { class: "aside" }, `${label(cell.verdict)}: ${meanings[cell.verdict]}`),
    cell.reason && h("p", {}, cell.reason),
    cell.counts && countsView(cell.counts),
    cell.violations?.map(violationView),
    cell.causes?.length && section("Likely cause", h("ul", {}, cell.causes.map((n) => h("li", {}, causes[n - 1])))),
    cell.cause && section("What led to it", h("pre", {}, cell.cause.join("\n"))),
    details.missing?.map((why) => h("p", { class: "gap" }, why)),
    details.wrong && wrongRecordsView(details),
    details.view && callsView(details.view),
    details.timeline && timelineView(details),
    details.replay && replayView(details),
    cell.properties && section("How it ran", h("dl", { class: "properties" }, cell.properties.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]))),
    details.texts?.map(({ title, text }) => h("details", {}, h("summary", {}, title), h("pre", {}, text))),
    details.links && h("details", {}, h("summary", {}, "Files beside this report"), h("ul", {}, details.links.map(([name, href]) => h("li", {}, h("a", { href }, name))))),
  ]);
  scrollToWrongEvent();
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

// The matrix.

const familyOf = (cell) => (cell.scenario.includes("/") ? cell.scenario.split("/", 1)[0] : "other");
const isProblem = (cell) => cell.verdict !== "pass" && cell.verdict !== "unsupported";
const subjects = distinct(cells.map((cell) => cell.subject));
const withProblems = new Set(cells.filter(isProblem).map((cell) => cell.scenario));
// More than this would hold the browser up, and nobody reads them without a filter.
const mostCells = 5000;
cells.forEach((cell, index) => (cell.index = index));

function filtered({ search, family, only, clause, cause, problems, hide }) {
  const words = search.toLowerCase().split(/\s+/);
  const hidden = hide.split(",");
  return cells.filter(
    (cell) =>
      !hidden.includes(cell.verdict) &&
      (!problems || withProblems.has(cell.scenario)) &&
      (!family || familyOf(cell) === family) &&
      (!only || cell.subject === only) &&
      (!clause || cell.broken?.includes(clause)) &&
      (!cause || cell.causes?.includes(Number(cause))) &&
      words.every((word) => `${cell.scenario} ${cell.subject}`.toLowerCase().includes(word)),
  );
}

function cellButton(cell, column) {
  const title = `${cell.scenario} for ${cell.subject}`;
  return h("button", { type: "button", tabindex: -1, class: `badge ${cell.verdict}`, "data-cell": cell.index, "data-column": column, title }, outcomeOf(cell));
}

// A browser breaks a line after a hyphen, but not after a slash.
const breakable = (name) => h("bdi", {}, name.split(/(?<=\/)/).map((part, i) => [i && h("wbr", {}), part]));

// One cell spans each run of subjects that a scenario does not concern, so that a
// sparse matrix costs no more than its results.
function matrixRow(row, columns) {
  const name = row[0].scenario;
  const tr = h("tr", {}, h("th", { scope: "row" }, isolated(name.slice(name.indexOf("/") + 1))));
  let next = 0;
  const skipTo = (column) => column > next && tr.append(h("td", { colspan: column - next }));
  for (const cell of row.sort((a, b) => columns.get(a.subject) - columns.get(b.subject))) {
    skipTo(columns.get(cell.subject));
    tr.append(h("td", {}, cellButton(cell, columns.get(cell.subject))));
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

function drawMatrix(filters) {
  const matching = filtered(filters);
  let shown = matching;
  if (matching.length > mostCells) {
    const urgency = (cell) => (cell.verdict === "fail" ? 0 : isProblem(cell) ? 1 : 2);
    shown = matching.toSorted((a, b) => urgency(a) - urgency(b)).slice(0, mostCells);
  }
  const present = new Set(shown.map((cell) => cell.subject));
  const columns = new Map(subjects.filter((subject) => present.has(subject)).map((subject, i) => [subject, i]));
  const inOrder = shown.toSorted((a, b) => (a.scenario > b.scenario) - (a.scenario < b.scenario));
  const head = ["Scenario", ...columns.keys()].map((name) => h("th", { scope: "col" }, breakable(name)));
  const bodies = [...Map.groupBy(inOrder, familyOf)].map(([family, members]) => familyBody(family, members, columns));
  const table = h("table", { role: "grid", "aria-labelledby": "cases-title" }, h("thead", {}, h("tr", {}, head)), bodies);
  byId("matrix").replaceChildren(shown.length ? table : h("p", {}, "No case matches these filters."));
  byId("matrix").scrollTo(0, 0);
  setTabStop(byId("matrix").querySelector("button"));
  byId("shown").value =
    `${number(shown.length)} of ${number(cells.length)} cases` + (shown === matching ? "" : ", the worst first; narrow the filters for the rest");
}

const buttonOf = (cell) => cell && byId("matrix")?.querySelector(`[data-cell="${cell.index}"]`);

function markOpen(cell) {
  byId("matrix")?.querySelector("[aria-current]")?.removeAttribute("aria-current");
  buttonOf(cell)?.setAttribute("aria-current", "true");
  setTabStop(buttonOf(cell));
}

// hiddenSubjects counts the columns that are not wholly in view, on the left or on the right.
function hiddenSubjects(side) {
  const matrix = byId("matrix");
  const [corner, ...heads] = [...matrix.querySelectorAll("thead th")].map((th) => th.getBoundingClientRect());
  const right = matrix.getBoundingClientRect().left + matrix.clientLeft + matrix.clientWidth;
  const n = heads.filter((head) => (side === "left" ? head.left < corner.right - 1 : head.right > right + 1)).length;
  return `${number(n)} more ${n === 1 ? "subject" : "subjects"}`;
}

function startMatrix() {
  const matrix = byId("matrix");
  withCues(matrix, { left: () => hiddenSubjects("left"), right: () => hiddenSubjects("right"), up: "more scenarios", down: "more scenarios" });
  matrix.addEventListener("click", ({ target }) => target.dataset.cell && openCase(cells[target.dataset.cell]));
  matrix.addEventListener("keydown", moveFocus);
  matrix.addEventListener("focusin", followFocus);
}

// The events of a case, as lanes and as a list.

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
  const namesWidth = 56, pitch = 22, room = byId("evidence").clientWidth - 42 - namesWidth;
  const step = Math.max(9, Math.min(26, room / entries.length));
  const width = Math.max(room, step * entries.length), height = pitch * lanes.length;
  const y = (lane) => (lanes.includes(lane) ? pitch * (lanes.indexOf(lane) + 0.5) : height / 2);
  const draw = (entry, i) => {
    const x = step * (i + 0.5);
    return [
      entry.shape === "crash" && svg("line", { class: "cut", x1: x, x2: x, y1: 0, y2: height }),
      entry.wrong && svg("circle", { class: "wrong", cx: x, cy: y(entry.lane), r: 8 }),
      svg("path", { class: entry.shape, d: signs.get(entry.shape).path, transform: `translate(${x} ${y(entry.lane)})`, click: () => choose(i) }, svg("title", {}, entry.text)),
    ];
  };
  const names = svg("svg", { class: "names", width: namesWidth, height }, lanes.map((lane) => svg("text", { x: 0, y: y(lane) + 4 }, lane === "sink" ? "receiver" : lane)));
  const rails = lanes.map((lane) => svg("line", { x1: 0, x2: width, y1: y(lane), y2: y(lane) }));
  const picture = svg("svg", { width, height, role: "img", "aria-label": "The events of the list below, in lanes" }, rails, entries.map(draw));
  return withCues(h("div", { class: "scroll lanes" }, names, picture), { left: "earlier", right: "later" });
}

function timelineView({ timeline: entries, unplaced }) {
  // A simulated store's clock may never move.
  const time = (entry) => entries.at(-1).at > 0 && h("td", { class: "number aside" }, `${entry.at.toFixed(3)} s`);
  const rows = entries.map((entry) =>
    h("tr", { class: entry.wrong ? `${entry.shape} wrong` : entry.shape }, time(entry), h("td", {}, sign(entry.shape)), h("td", {}, h("code", {}, entry.text), entry.wrong && h("strong", {}, entry.wrong))),
  );
  const choose = (chosen) => {
    rows.forEach((row, i) => row.classList.toggle("chosen", i === chosen));
    rows[chosen].scrollIntoView({ block: "nearest" });
  };
  const legend = [...signs].filter(([shape]) => entries.some((entry) => entry.shape === shape)).map(([shape, { means }]) => h("span", {}, sign(shape), " ", means));
  if (entries.some((entry) => entry.wrong)) legend.push(h("span", {}, "◯ has the bytes of a wrong record"));
  return section(
    "Timeline",
    lanesView(entries, choose),
    h("p", { class: "legend aside" }, legend),
    withCues(h("div", { class: "scroll events" }, h("table", { class: "rows timeline" }, rows)), { up: "earlier", down: "later" }),
    unplaced && h("p", { class: "aside" }, `The saved history has no event with the bytes of ${number(unplaced)} of the wrong records. Long histories and large writes are saved only in part.`),
  );
}

// A long timeline opens at its first wrong record. This needs it to be in the page.
function scrollToWrongEvent() {
  const row = byId("evidence").querySelector(".timeline .wrong"), ring = byId("evidence").querySelector(".lanes .wrong");
  if (!row) return;
  const list = row.closest(".scroll"), lanes = ring.closest(".scroll");
  list.scrollTop = row.offsetTop - list.clientHeight / 2;
  lanes.scrollLeft = ring.cx.baseVal.value - lanes.clientWidth / 2;
}

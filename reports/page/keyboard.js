// The matrix is one tab stop, within which the keys of a grid move the focus.

const tabStop = () => byId("matrix")?.querySelector('button[tabindex="0"]');

function setTabStop(button) {
  if (!button) return;
  tabStop()?.setAttribute("tabindex", -1);
  button.setAttribute("tabindex", 0);
}

// A row may lack the column that the focus came from. It goes to the nearest cell, so that
// every cell can be reached, and back to this column in the next row that has it.
let wantedColumn = 0;
const columnOf = (button) => Number(button.dataset.column);

function followFocus({ target }) {
  if (!target.dataset.cell) return;
  setTabStop(target);
  wantedColumn = columnOf(target);
  if (target.matches(":focus-visible")) reveal(target);
}

// reveal scrolls a cell into view, clear of the headings that stay in place.
function reveal(button) {
  if (!button) return;
  const corner = byId("matrix").querySelector("th").getBoundingClientRect();
  byId("matrix").style.scrollPadding = `${corner.height + 4}px 4px 4px ${corner.width + 4}px`;
  button.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function moveFocus(event) {
  const { target, key } = event;
  if (!target.dataset.cell || event.altKey || event.metaKey || event.shiftKey) return;
  const buttonsOf = (row) => [...row.querySelectorAll("button")];
  const rows = [...byId("matrix").querySelectorAll("th[scope=row]")].map((th) => th.parentElement);
  const row = target.closest("tr"), inRow = buttonsOf(row), column = wantedColumn;
  const distance = (button) => Math.abs(columnOf(button) - column);
  const down = (steps) => {
    const to = rows[Math.max(0, Math.min(rows.length - 1, rows.indexOf(row) + steps))];
    return buttonsOf(to).reduce((best, button) => (distance(button) < distance(best) ? button : best));
  };
  const page = Math.max(1, Math.floor(byId("matrix").clientHeight / row.offsetHeight) - 3);
  const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page }[key];
  const across = {
    ArrowLeft: inRow[inRow.indexOf(target) - 1] ?? target,
    ArrowRight: inRow[inRow.indexOf(target) + 1] ?? target,
    Home: buttonsOf(event.ctrlKey ? rows[0] : row)[0],
    End: buttonsOf(event.ctrlKey ? rows.at(-1) : row).at(-1),
  };
  // With Control, the keys for a page change the browser's tab.
  const next = steps ? !event.ctrlKey && down(steps) : across[key];
  if (!next) return;
  event.preventDefault();
  next.focus({ preventScroll: true });
  reveal(next);
  if (steps) wantedColumn = column;
}

// The form above the matrix. It keeps no state of its own, and shows that of the address.

const noFilters = { search: "", family: "", only: "", clause: "", cause: "", problems: "", hide: "" };
const sameFilters = (a, b) => Object.keys(noFilters).every((name) => a[name] === b[name]);
const verdictBoxes = () => [...document.querySelectorAll("[name=verdict]")];

function readForm() {
  const form = new FormData(byId("filters"));
  const hide = verdictBoxes().filter((box) => !box.checked).map((box) => box.value).join(",");
  return { hide, ...Object.fromEntries(["search", "family", "only", "clause", "problems"].map((name) => [name, form.get(name) ?? ""])) };
}

function drawForm(filters) {
  // To set the text again would move the caret.
  if (byId("search").value !== filters.search) byId("search").value = filters.search;
  for (const name of ["family", "only", "clause"]) {
    const select = byId(name), value = filters[name];
    select.querySelector(".absent")?.remove();
    if (![...select.options].some((option) => option.value === value)) select.append(h("option", { value, class: "absent" }, `${value} (not in this report)`));
    select.value = value;
  }
  byId("problems").checked = filters.problems !== "";
  for (const box of verdictBoxes()) box.checked = !filters.hide.split(",").includes(box.value);
  const cause = causes[Number(filters.cause) - 1];
  byId("cause").hidden = !filters.cause;
  byId("cause").firstChild.textContent = cause ? `Cause: ${cause}` : `This report has no cause ${filters.cause}`;
  byId("clear").hidden = sameFilters(filters, noFilters);
}

function startForm() {
  const options = { family: distinct(cells.map(familyOf)).sort(), only: subjects, clause: distinct(cells.flatMap((cell) => cell.broken ?? [])).sort() };
  const text = (id, value) => (id === "clause" ? `${wordsOf(value).happened} (${value})` : value);
  for (const [id, values] of Object.entries(options)) fill(byId(id), {}, values.map((value) => h("option", { value }, text(id, value))));
  const input = ({ target }) => go({ ...place, ...readForm() }, { typing: target === byId("search") });
  fill(byId("filters"), { input, submit: (event) => event.preventDefault() }, []).hidden = false;
  // Each of these buttons hides itself, so the focus needs another place.
  const remove = (filters) => () => {
    go({ ...place, ...filters });
    (tabStop() ?? byId("search")).focus({ preventScroll: true });
  };
  byId("cause").addEventListener("click", remove({ cause: "" }));
  byId("clear").addEventListener("click", remove(noFilters));
}

"use strict";
// The page's scripts are joined into one, of which this is the start. Whatever came from the
// results or the address becomes a text node or an attribute's value, and never markup.

const byId = (id) => document.getElementById(id);
const { cells, causes = [], clauses, glyphs, meanings, porcupine } = JSON.parse(byId("cells").textContent);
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

// A later release may have saved a clause that this one has no words for.
const wordsOf = (clause) => (Object.hasOwn(clauses, clause) ? clauses[clause] : { short: `broke ${clause}`, happened: `It broke ${clause}` });

function outcomeOf(cell) {
  const happened = distinct((cell.broken ?? []).map((clause) => wordsOf(clause).short)).join(", ");
  return label(cell.verdict) + (happened && `: ${happened}`);
}

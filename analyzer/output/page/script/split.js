// The bar that splits a time into compute, comm, sync and the rest.
import { element, legendKey } from "./dom.js";
import { format } from "./format.js";
import { PARTS } from "./theme.js";

/** @param {import("./types.js").Figure[]} percents */
export function splitWords(percents) {
  return PARTS.map((part, k) => `${part.label} ${format(percents[k], "percent")}%`);
}

/** @param {import("./types.js").Figure[]} percents */
export function splitBar(percents) {
  const bar = element("div", "split");
  bar.setAttribute("role", "img");
  bar.setAttribute("aria-label", splitWords(percents).join(", "));
  PARTS.forEach((part, k) => {
    const piece = bar.appendChild(element("span"));
    piece.style.width = `${percents[k] ?? 0}%`;
    piece.style.background = `var(--${part.variable})`;
  });
  return bar;
}

/** @param {string[]} labels */
export function splitLegend(labels = PARTS.map((part) => part.label)) {
  return PARTS.map((part, k) => legendKey(part.variable, labels[k]));
}

// The bar that splits a time into compute, comm, sync and the rest.
import { data } from "./data.js";
import { element, legendKey } from "./dom.js";
import { format } from "./format.js";
import { PARTS } from "./theme.js";

/** Not every run has I/O or idle time. `k` is a part's place in the data. */
const SHOWN_PARTS = PARTS.map((part, k) => ({ ...part, k })).filter(
  ({ variable, k }) => !["io", "idle"].includes(variable) || data.table.rows[0]?.split[k],
);

/** @param {import("./types.js").Figure[]} percents */
export function splitWords(percents) {
  return SHOWN_PARTS.map((part) => `${part.label} ${format(percents[part.k], "percent")}%`);
}

/** @param {import("./types.js").Figure[]} percents */
export function splitBar(percents) {
  const bar = element("div", "split");
  bar.setAttribute("role", "img");
  bar.setAttribute("aria-label", splitWords(percents).join(", "));
  SHOWN_PARTS.forEach((part) => {
    const piece = bar.appendChild(element("span"));
    piece.style.width = `${percents[part.k] ?? 0}%`;
    piece.style.background = `var(--${part.variable})`;
  });
  return bar;
}

/** @param {string[]} labels */
export function splitLegend(labels = SHOWN_PARTS.map((part) => part.label)) {
  return SHOWN_PARTS.map((part, k) => legendKey(part.variable, labels[k]));
}

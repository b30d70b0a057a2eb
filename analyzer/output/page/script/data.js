// The report's data.
import { byId } from "./dom.js";

/** @type {import("./types.js").Data} */
export const data = JSON.parse(byId("data").textContent ?? "");

/**
 * @param {import("./types.js").Packed} packed
 * @returns {Float64Array}
 */
export function unpack(packed) {
  const bytes = atob(packed);
  const numbers = new Float64Array(bytes.length);
  let count = 0;
  let scale = 1;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes.charCodeAt(at);
    numbers[count] += (byte & 127) * scale;
    scale = byte < 128 ? 1 : scale * 128;
    count += byte < 128 ? 1 : 0;
  }
  return numbers.slice(0, count);
}

/** @param {number} ticks */
export function secondsOf(ticks) {
  return ticks / data.run.ticks_per_second;
}

/**
 * @param {import("./types.js").Row} row
 * @param {string} key
 */
export function cellOf(row, key) {
  return row.values[data.table.columns.findIndex((column) => column.key === key)];
}

/** The table's stages, each with its events. */
export const stages = data.table.rows.reduce((found, row) => {
  if (row.depth === 1) found.push({ row, events: [] });
  if (row.depth === 2) found[found.length - 1].events.push(row);
  return found;
}, /** @type {{row: import("./types.js").Row, events: import("./types.js").Row[]}[]} */ ([]));

/** What the page covers, for labels. */
export const SCOPE = data.run.selected ? "part" : "run";

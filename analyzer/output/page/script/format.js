// Numbers as the terminal's tables write them (analyzer/output/text.c).

/** @param {number} seconds */
function duration(seconds) {
  const units = ["s", "ms", "µs", "ns"];
  let unit = 0;
  for (; unit + 1 < units.length && seconds < 0.9995; unit++) seconds *= 1e3;
  return `${seconds.toFixed(seconds < 9.995 ? 2 : seconds < 99.95 ? 1 : 0)} ${units[unit]}`;
}

/** @param {number} count */
function bytes(count) {
  const units = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; unit + 1 < units.length && count >= 1024; unit++) count /= 1024;
  return `${count.toFixed(unit > 0 ? 1 : 0)} ${units[unit]}`;
}

/** @type {Record<import("./types.js").Style, (value: number) => string>} */
const styles = {
  count: (value) =>
    value >= 1e10 ? value.toExponential(3) : value.toFixed(Number.isInteger(value) ? 0 : value < 1 ? 2 : 1),
  ratio: (value) => (value >= 99999.5 ? value.toExponential(0) : value.toFixed(value < 99.95 ? 1 : 0)),
  seconds: (value) => (value < 1e-5 ? value.toExponential(2) : value.toFixed(value < 100 ? 6 : value < 1e5 ? 3 : 0)),
  percent: (value) => (value < 0.05 ? "<0.1" : value.toFixed(1)),
  rough: (value) => (value < 0.5 ? "<1" : value >= 1e10 ? value.toExponential(2) : value.toFixed(0)),
  duration,
  bytes,
};

/**
 * @param {import("./types.js").Figure} value
 * @param {import("./types.js").Style} style
 */
export function format(value, style) {
  if (value === null || !Number.isFinite(value)) return "-";
  return value === 0 ? "0" : styles[style](value);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function share(part, whole) {
  return `${format((100 * part) / whole, "percent")}%`;
}

/**
 * @param {number} count
 * @param {string} thing
 */
export function counted(count, thing) {
  return `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;
}

/** @param {import("./types.js").Band} band */
export function ranksOf(band) {
  return band.first === band.last ? `rank ${band.first}` : `ranks ${band.first}–${band.last}`;
}

/**
 * @param {string} text
 * @param {number} length
 */
export function shorten(text, length) {
  return text.length > length ? `${[...text.slice(0, length)].slice(0, -1).join("")}…` : text;
}

/**
 * The smallest of 1, 2 and 5 times a power of ten that is at least so large.
 * @param {number} least
 */
export function roundUp(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

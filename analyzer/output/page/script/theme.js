// Light and dark, and the style sheet's colours for what is drawn on a canvas.
import { byId } from "./dom.js";

/** @type {(() => void)[]} */
const listeners = [];

/** @type {Map<string, string>} */
const known = new Map();

/** The parts of a time, in the order of the data. */
export const PARTS = [
  { variable: "compute", label: "compute" },
  { variable: "comm", label: "comm" },
  { variable: "sync", label: "sync (waiting)" },
  { variable: "io", label: "file I/O" },
  { variable: "other", label: "MPI start-up" },
  { variable: "idle", label: "idle" },
];

/** @param {() => void} listener */
export function onTheme(listener) {
  listeners.push(listener);
}

/** @param {string} variable */
export function colour(variable) {
  const value =
    known.get(variable) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${variable}`).trim();
  known.set(variable, value);
  return value;
}

/** @param {string} hex As #rrggbb. */
export function channels(hex) {
  return [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
}

/**
 * It changes steadily in lightness, so it reads without any hue.
 * @param {number} level From 0 to 1.
 */
export function scaleColour(level) {
  const [low, high] = ["little", "much"].map((variable) => channels(colour(variable)));
  return `rgb(${low.map((value, k) => Math.round(value + (high[k] - value) * level)).join()})`;
}

/** @param {boolean} isDark */
function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  byId("theme").textContent = isDark ? "Light mode" : "Dark mode";
  known.clear();
  for (const listener of listeners) listener();
}

const system = matchMedia("(prefers-color-scheme: dark)");
system.addEventListener("change", () => setTheme(system.matches));
byId("theme").addEventListener("click", () => setTheme(document.documentElement.dataset.theme !== "dark"));
setTheme(system.matches);

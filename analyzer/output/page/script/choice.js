// The event that is chosen, which all views highlight.
import { data } from "./data.js";
import { byId, element } from "./dom.js";
import { shorten } from "./format.js";

/** @type {import("./types.js").Name | null} */
let current = null;

/** @type {(() => void)[]} */
const listeners = [];

export function chosen() {
  return current;
}

/** @param {() => void} listener */
export function onChoice(listener) {
  listeners.push(listener);
}

/** @param {import("./types.js").Name | null} name */
export function choose(name) {
  current = name;
  const chip = byId("chosen");
  chip.hidden = name === null;
  chip.textContent = name === null ? "" : `× ${shorten(data.names[name], 80)}`;
  chip.title = "Highlighted in all views. Click to clear.";
  for (const button of document.querySelectorAll("button.name"))
    button.setAttribute("aria-pressed", String(button.getAttribute("data-name") === String(name)));
  for (const listener of listeners) listener();
}

/** @param {import("./types.js").Name} name */
export function toggle(name) {
  choose(name === current ? null : name);
}

/** @param {import("./types.js").Name} name */
export function nameButton(name) {
  const button = element("button", "name", shorten(data.names[name], 300));
  button.type = "button";
  button.dataset.name = String(name);
  button.setAttribute("aria-pressed", String(name === current));
  button.addEventListener("click", () => toggle(name));
  return button;
}

byId("chosen").addEventListener("click", () => choose(null));

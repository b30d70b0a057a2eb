// Making elements. Text only ever enters the page as text nodes, so no name can become markup.

/** @typedef {Node | string} Child */

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {T}
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (!found || (type && !(found instanceof type))) throw new Error(`The page lacks ${id}`);
  return /** @type {T} */ (found);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * The options' values are their places.
 * @param {string} id
 * @param {string[]} labels
 * @param {() => void} onChange
 */
export function menu(id, labels, onChange) {
  const select = byId(id, HTMLSelectElement);
  select.replaceChildren(...labels.map((label, place) => new Option(label, String(place))));
  select.disabled = labels.length < 2;
  select.addEventListener("change", onChange);
  return select;
}

/**
 * @param {string} id
 * @param {string} lead What the view shows: its unit, and how it combines ranks.
 * @param {(string | false)[]} sentences With commands between backquotes, and without any user's name.
 */
export function note(id, lead, ...sentences) {
  const pieces = sentences.filter(Boolean).join(" ").split("`");
  byId(id).replaceChildren(
    element("strong", "", lead),
    " ",
    ...pieces.map((piece, k) => (k % 2 ? element("code", "", piece) : piece)),
  );
}

/**
 * @param {string} variable A colour of the style sheet.
 * @param {Child} label
 * @param {string} shape
 */
export function legendKey(variable, label, shape = "") {
  const swatch = element("span", `swatch ${shape}`);
  swatch.style.background = `var(--${variable})`;
  return element("span", "key", swatch, label);
}

/**
 * Leaves one of many buttons in the order of tabs, so that arrow keys move among them and Tab moves on.
 * @param {HTMLElement} container
 * @param {HTMLElement | null | undefined} stop
 */
export function setTabStop(container, stop) {
  for (const old of container.querySelectorAll("[tabindex='0']")) old.setAttribute("tabindex", "-1");
  if (stop) stop.tabIndex = 0;
}

// The one tooltip, for the pointer and for the keyboard alike.
import { byId, element } from "./dom.js";

/** @typedef {(string | false)[]} Lines The first is the title. */

const box = byId("tooltip");
const GAP = 14;

/**
 * @param {Lines} lines
 * @param {number} x In the window.
 * @param {number} y
 */
export function showTooltip(lines, x, y) {
  const [title, ...rest] = lines.filter((line) => line !== false);
  box.replaceChildren(element("strong", "", title), ...rest.map((line) => element("div", "", line)));
  box.hidden = false;
  box.style.left = box.style.top = "0";
  const { width, height } = box.getBoundingClientRect();
  box.style.left = `${Math.max(4, Math.min(x + GAP, document.documentElement.clientWidth - width - 4))}px`;
  box.style.top = `${Math.max(4, y + GAP + height < innerHeight ? y + GAP : y - 2 * GAP - height)}px`;
}

export function hideTooltip() {
  box.hidden = true;
}

/**
 * @param {HTMLElement} target
 * @param {() => Lines} describe
 */
export function explain(target, describe) {
  target.setAttribute("aria-describedby", "tooltip");
  target.addEventListener("pointermove", (event) => showTooltip(describe(), event.clientX, event.clientY));
  target.addEventListener("focus", () => {
    // Focus may scroll it into view first.
    requestAnimationFrame(() => {
      const { left, bottom } = target.getBoundingClientRect();
      if (target.matches(":focus-visible")) showTooltip(describe(), left, bottom - GAP / 2);
    });
  });
  target.addEventListener("pointerleave", hideTooltip);
  target.addEventListener("blur", hideTooltip);
}

addEventListener("keydown", (event) => event.key === "Escape" && hideTooltip());
addEventListener("wheel", hideTooltip, { passive: true, capture: true });

// The flame graph. Its frames are buttons, with callers above.
import { choose, chosen, onChoice } from "./choice.js";
import { data } from "./data.js";
import { byId, element, legendKey, menu, note, setTabStop } from "./dom.js";
import { combinations, FlameView, METRICS } from "./flame_view.js";
import { counted, share, shorten } from "./format.js";
import { callTrees, pathOf } from "./frames.js";
import { explain, hideTooltip } from "./tooltip.js";

/** @typedef {import("./frames.js").Frame} Frame */

const ROW_PIXELS = 20;
const NARROWEST_PERCENT = 0.1;
const LABELLED_PERCENT = 1.8;

const container = byId("flame-frames");
const search = byId("flame-search", HTMLInputElement);
const reset = byId("flame-reset", HTMLButtonElement);
const choices = callTrees.flatMap((tree) =>
  tree.metrics
    .filter((metric) => metric === "time" || tree.totals(metric, 0).ofFrames[0] > 0)
    .map((metric) => ({ tree, metric })),
);
const metricMenu = menu(
  "flame-metric",
  choices.map(({ metric }) => METRICS[metric].title),
  changeView,
);
const ranksMenu = menu(
  "flame-ranks",
  combinations.map(({ label }) => label),
  changeView,
);

/** @type {FlameView} */
let view;
/** @type {Frame} */
let zoomed;
/** @type {Map<Frame, HTMLButtonElement>} */
let buttons = new Map();

/** @param {Frame} frame */
function childrenOf(frame) {
  return frame.children.filter((child) => view.valueOf(child) > 0).sort((a, b) => view.valueOf(b) - view.valueOf(a));
}

/**
 * @param {Frame} frame
 * @param {number} left
 * @param {number} width Both in percent.
 */
function addButton(frame, left, width) {
  const name = shorten(data.names[frame.name], 200);
  const label = `${name}  ${share(view.valueOf(frame), view.whole)}`;
  const button = element(
    "button",
    frame.depth < zoomed.depth ? "frame above" : "frame",
    width < LABELLED_PERCENT ? "" : width > 12 ? label : name,
  );
  button.type = "button";
  button.tabIndex = -1;
  button.setAttribute("aria-label", frame.isFunction ? `${name} (estimated)${label.slice(name.length)}` : label);
  button.dataset.name = String(frame.name);
  Object.assign(button.style, {
    left: `${left}%`,
    width: `${width}%`,
    top: `${frame.depth * ROW_PIXELS}px`,
    background: `var(--${frame.colour})`,
  });
  if (view.sync?.[frame.index])
    button.appendChild(element("i")).style.width = `${(100 * view.sync[frame.index]) / view.valueOf(frame)}%`;
  explain(button, () => view.describe(frame));
  button.addEventListener("click", () => {
    zoom(frame, true);
    choose(frame.parent ? frame.name : null);
  });
  button.addEventListener("keydown", (event) => moveByKey(event, frame));
  buttons.set(frame, button);
}

function mark() {
  const wanted = search.value.trim().toLowerCase();
  const named = data.names.map((name) => wanted !== "" && name.toLowerCase().includes(wanted));
  /** @param {Frame} frame */
  const matches = (frame) => frame.parent !== null && named[frame.name];
  for (const [frame, button] of buttons) {
    button.classList.toggle("faded", wanted !== "" && !matches(frame));
    button.classList.toggle("chosen", frame.name === chosen());
  }
  const found = view.sumOf(matches);
  const lacking = data.run.ranks - data.single_ranks.length;
  note(
    "flame-note",
    `${METRICS[view.metric].title}, ${view.combination.label}: ${view.write(view.whole)} in all.`,
    wanted !== "" &&
      (found > 0 ? `Found: ${view.write(found)}, ${share(found, view.whole)} of total.` : "Nothing is found."),
    view.whole > 0 && "A frame is as wide as its share, with all that it calls below it.",
    view.tree.hidden > 0 && `The ${counted(view.tree.hidden, "smallest call path")} count as their callers.`,
    lacking > 0 &&
      `${counted(data.single_ranks.length, "rank")} can be shown alone; for another, run \`spur report --ranks N\`.`,
  );
}

function draw() {
  buttons = new Map();
  const scale = 100 / view.valueOf(zoomed);
  const pending = view.whole > 0 ? [{ frame: zoomed, left: 0 }] : [];
  for (const caller of pathOf(zoomed).slice(0, -1)) addButton(caller, 0, 100);
  for (let next; (next = pending.pop());) {
    let { left } = next;
    addButton(next.frame, left, view.valueOf(next.frame) * scale);
    for (const child of childrenOf(next.frame)) {
      if (view.valueOf(child) * scale >= NARROWEST_PERCENT) pending.push({ frame: child, left });
      left += view.valueOf(child) * scale;
    }
  }
  // A graph that shrank with each zoom would move the page under the pointer.
  const height = ROW_PIXELS * (1 + Math.max(0, ...[...buttons.keys()].map((frame) => frame.depth)));
  container.style.height = `${zoomed.parent ? Math.max(height, container.offsetHeight) : height}px`;
  container.replaceChildren(...buttons.values());
  setTabStop(container, buttons.get(zoomed));
  reset.setAttribute("aria-disabled", String(!zoomed.parent));
  hideTooltip();
  mark();
}

/**
 * @param {Frame} frame
 * @param {boolean} takesFocus
 */
function zoom(frame, takesFocus) {
  zoomed = frame;
  draw();
  if (takesFocus) buttons.get(frame)?.focus();
}

/**
 * @param {KeyboardEvent} event
 * @param {Frame} frame
 */
function moveByKey(event, frame) {
  if (event.key === "Escape") zoom(view.tree.frames[0], true);
  const row = [...buttons]
    .filter(([other]) => other.depth === frame.depth)
    .sort((a, b) => parseFloat(a[1].style.left) - parseFloat(b[1].style.left))
    .map(([other]) => other);
  const target = {
    ArrowUp: frame.parent,
    ArrowDown: childrenOf(frame).find((child) => buttons.has(child)),
    ArrowLeft: row[row.indexOf(frame) - 1],
    ArrowRight: row[row.indexOf(frame) + 1],
  }[event.key];
  if (event.key.startsWith("Arrow")) event.preventDefault();
  if (!target) return;
  setTabStop(container, buttons.get(target));
  buttons.get(target)?.focus();
}

/** The zoom stays, as far as the new view has anything there. */
function changeView() {
  const { tree, metric } = choices[metricMenu.selectedIndex];
  const kept = view?.tree === tree ? pathOf(zoomed) : [];
  view = new FlameView(tree, metric, combinations[ranksMenu.selectedIndex]);
  byId("flame-legend").replaceChildren(
    ...(metric === "samples"
      ? []
      : [legendKey("frame-stage", "stage"), legendKey("frame-0", "event"), legendKey("frame-mpi", "MPI call")]),
    metric !== "samples" && data.io_files.length > 0 ? legendKey("frame-io", "call on a file") : "",
    metric !== "samples" && data.measured ? legendKey("frame-function-0", "function (estimated)") : "",
    metric === "time" ? legendKey("sync", "its share of waiting", "line") : "",
  );
  zoom(kept.filter((frame) => view.valueOf(frame) > 0).pop() ?? tree.frames[0], false);
}

/**
 * Shows that rank, if the page has it by itself.
 * @param {number} rank
 */
export function showRankInFlame(rank) {
  const place = combinations.findIndex(({ column }) => data.single_ranks[column - 1] === rank);
  if (place < 0) return;
  ranksMenu.selectedIndex = place;
  changeView();
}

export function showFlame() {
  if (callTrees[0].frames.length === 0) return;
  // A program that was only sampled has no events to draw.
  if (callTrees[0].frames.length === 1) metricMenu.selectedIndex = choices.length - 1;
  search.addEventListener("input", mark);
  reset.addEventListener("click", () => zoom(view.tree.frames[0], true));
  onChoice(mark);
  changeView();
}

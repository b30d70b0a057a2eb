// The timeline's layout, and zooming and panning in it.
import { Surface } from "./canvas.js";
import { toggle } from "./choice.js";
import { data, secondsOf } from "./data.js";
import { byId, legendKey, menu, note } from "./dom.js";
import { ranksOf } from "./format.js";
import { measuredTree } from "./frames.js";
import { arrows, endS, lanes, startS } from "./lanes.js";
import { splitLegend } from "./split.js";
import { colour } from "./theme.js";
import {
  frameInRow,
  paintArrows,
  paintAxis,
  paintCriticalPath,
  paintLanes,
  STACK_ROW_PIXELS,
} from "./timeline_paint.js";
import { describePoint, describeTimeline, describeView } from "./timeline_words.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

const LANES_WITH_STACKS = 8;
const STACK_ROWS = 28;
const PLAIN_PIXELS = 520;
const NARROWEST_S = Math.max(secondsOf(4 * data.timeline.resolution_ticks), 1e-7, endS * 1e-12);

const canvas = byId("timeline-canvas", HTMLCanvasElement);
const [stacksBox, criticalBox, arrowsBox] = ["stacks", "critical", "arrows"].map((id) =>
  byId(`timeline-${id}`, HTMLInputElement),
);
const surface = new Surface(canvas, paint);
const groups = [{ first: 0, count: lanes.length, label: "all ranks" }];
for (let first = 0; lanes.length > LANES_WITH_STACKS && first < lanes.length; first += LANES_WITH_STACKS) {
  const own = lanes.slice(first, first + LANES_WITH_STACKS);
  const last = own[own.length - 1].band;
  const label =
    own[0].band.thread || last.thread
      ? `${own[0].label} to ${own[own.length - 1].label}`
      : ranksOf({ first: own[0].band.first, last: last.last });
  groups.push({ first, count: own.length, label });
}
const lanesMenu = menu(
  "timeline-lanes",
  groups.map(({ label }) => label),
  () => surface.update(),
);
const deepest = Math.max(0, ...measuredTree.frames.map((frame) => frame.depth));

let [fromS, toS] = [startS, endS];
/** The lane that the keys are on, among those shown; -1 while the pointer is used. */
let keyLane = -1;
/** @type {{x: number, fromS: number, toS: number, selects: boolean, endX: number} | null} */
let drag = null;

/** @returns {import("./timeline_paint.js").Scene} */
function layOut() {
  const { first, count } = groups[lanesMenu.selectedIndex];
  const left = count <= PLAIN_PIXELS / 14 && lanes.some((lane) => lane.label.length > 10) ? 116 : 76;
  const hasStacks = stacksBox.checked && count <= LANES_WITH_STACKS;
  const depth = hasStacks ? Math.min(deepest, Math.max(Math.floor(STACK_ROWS / count), 3), 12) : 0;
  const pitch = depth ? 36 + depth * STACK_ROW_PIXELS : Math.min(Math.max(Math.floor(PLAIN_PIXELS / count), 1), 34);
  const strip = depth ? 24 : pitch - Math.floor(pitch / 6);
  return {
    fromS,
    toS,
    firstLane: first,
    laneCount: count,
    left,
    top: 22,
    width: Math.max(surface.width - left - 4, 1),
    pitch,
    strip,
    depth,
  };
}

function paint() {
  const scene = layOut();
  const height = scene.laneCount * scene.pitch;
  stacksBox.disabled = scene.laneCount > LANES_WITH_STACKS;
  surface.clear(scene.top + height + 6);
  paintAxis(surface, scene);
  paintLanes(surface, scene);
  if (criticalBox.checked) paintCriticalPath(surface, scene);
  byId("timeline-status").textContent = describeView(scene, arrowsBox.checked ? paintArrows(surface, scene) : null);
  byId("timeline-reset").setAttribute("aria-disabled", String(fromS === startS && toS === endS));
  if (keyLane >= 0)
    surface.box(
      colour("chosen"),
      scene.left + scene.width / 2 - 1,
      scene.top + keyLane * scene.pitch - 4,
      3,
      scene.strip + 8,
    );
  if (drag?.selects) surface.box(`${colour("accent")}44`, drag.x, scene.top, drag.endX - drag.x, height);
}

/**
 * @param {number} from
 * @param {number} span
 */
function showSpan(from, span) {
  const isAll = span >= endS - startS;
  fromS = isAll ? startS : Math.max(Math.min(from, endS - span), startS);
  toS = isAll ? endS : fromS + span;
  surface.update();
}

/**
 * @param {number} factor Below 1 zooms in.
 * @param {number} aroundS Stays where it is.
 */
function zoom(factor, aroundS = (fromS + toS) / 2) {
  const span = Math.max((toS - fromS) * factor, NARROWEST_S);
  showSpan(aroundS - ((aroundS - fromS) * span) / (toS - fromS), span);
}

/** @param {number} x */
function timeAt(x) {
  const { left, width } = layOut();
  return fromS + ((x - left) * (toS - fromS)) / width;
}

/**
 * Null beside the lanes. The frame is that of the stack's row there, or else the innermost.
 * @param {{x: number, y: number}} point
 */
function find({ x, y }) {
  const scene = layOut();
  const place = Math.floor((y - scene.top) / scene.pitch);
  if (x < scene.left || place < 0 || place >= scene.laneCount) return null;
  const lane = lanes[scene.firstLane + place];
  const innermost = lane.frameAt(timeAt(x));
  const level = Math.floor((y - scene.top - place * scene.pitch - scene.strip - 2) / STACK_ROW_PIXELS);
  const frame = (innermost && level >= 0 && frameInRow(innermost.index, level, scene.depth)) || innermost;
  return { frame, lines: describePoint(lane, timeAt(x), toS - fromS) };
}

/** @param {{x: number, y: number}} point */
function pick(point) {
  const frame = find(point)?.frame;
  if (frame?.parent) toggle(frame.name);
}

/** @param {{x: number, y: number}} point */
function describe(point) {
  const found = find(point);
  const { left, top } = canvas.getBoundingClientRect();
  if (found) showTooltip(found.lines, left + point.x, top + point.y);
  else hideTooltip();
}

/** @param {PointerEvent} event */
function movePointer(event) {
  const point = surface.pointOf(event);
  if (!drag) return describe(point);
  hideTooltip();
  drag.endX = point.x;
  const span = drag.toS - drag.fromS;
  showSpan(drag.fromS + (drag.selects ? 0 : ((drag.x - point.x) * span) / layOut().width), span);
}

/** @param {PointerEvent} event */
function endDrag(event) {
  if (!drag) return;
  const [from, to] = [timeAt(Math.min(drag.x, drag.endX)), timeAt(Math.max(drag.x, drag.endX))];
  if (Math.abs(drag.endX - drag.x) < 4) pick(surface.pointOf(event));
  else if (drag.selects) showSpan(from, Math.max(to - from, NARROWEST_S));
  drag = null;
  surface.update();
}

/** @param {WheelEvent} event */
function turnWheel(event) {
  const pans = Math.abs(event.deltaX) > Math.abs(event.deltaY);
  if (pans) showSpan(fromS + (event.deltaX * (toS - fromS)) / layOut().width, toS - fromS);
  else if (event.ctrlKey || event.metaKey)
    zoom(2 ** Math.max(Math.min(event.deltaY / (event.deltaMode ? 6 : 100), 1), -1), timeAt(surface.pointOf(event).x));
  else return;
  event.preventDefault();
}

/** @param {KeyboardEvent} event */
function pressKey(event) {
  const scene = layOut();
  const span = toS - fromS;
  const middle = () => ({ x: scene.left + scene.width / 2, y: scene.top + keyLane * scene.pitch + scene.strip / 2 });
  const action = {
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    Home: () => zoom(Infinity),
    Escape: () => zoom(Infinity),
    ArrowLeft: () => showSpan(fromS - span / 10, span),
    ArrowRight: () => showSpan(fromS + span / 10, span),
    ArrowUp: () => keyLane--,
    ArrowDown: () => keyLane++,
    Enter: () => pick(middle()),
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
  keyLane = Math.min(Math.max(keyLane, 0), scene.laneCount - 1);
  describe(middle());
  surface.update();
}

function listen() {
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const { x } = surface.pointOf(event);
    drag = { x, endX: x, fromS, toS, selects: event.shiftKey };
    keyLane = -1;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", movePointer);
  canvas.addEventListener("pointerup", endDrag);
  canvas.addEventListener("pointercancel", () => (drag = null));
  canvas.addEventListener("pointerleave", hideTooltip);
  canvas.addEventListener("blur", () => {
    keyLane = -1;
    hideTooltip();
    surface.update();
  });
  canvas.addEventListener("dblclick", (event) => zoom(0.25, timeAt(surface.pointOf(event).x)));
  canvas.addEventListener("wheel", turnWheel, { passive: false });
  canvas.addEventListener("keydown", pressKey);
  byId("timeline-in").addEventListener("click", () => zoom(0.5));
  byId("timeline-out").addEventListener("click", () => zoom(2));
  byId("timeline-reset").addEventListener("click", () => zoom(Infinity));
  for (const box of [stacksBox, criticalBox, arrowsBox]) box.addEventListener("change", () => surface.update());
}

export function showTimeline() {
  if (lanes.length === 0 || endS === startS) {
    note("timeline-note", "No time is recorded, or none is selected.");
    canvas.hidden = true;
    return;
  }
  arrowsBox.disabled = arrows.length === 0;
  criticalBox.checked = lanes.length > 1;
  byId("timeline-legend").append(...splitLegend(), legendKey("text", "critical path", "line"));
  describeTimeline();
  listen();
  surface.update();
}

// Draws the timeline's lanes, its axis, the critical path and the messages.
import { chosen } from "./choice.js";
import { data } from "./data.js";
import { roundUp } from "./format.js";
import { measuredTree, pathOf } from "./frames.js";
import { ALL, CHOSEN, COVER, arrows, criticalPath, firstAfter, lanes, Pixels } from "./lanes.js";
import { channels, colour, PARTS } from "./theme.js";

/** @typedef {import("./canvas.js").Surface} Surface */
/** @typedef {import("./frames.js").Frame} Frame */

/**
 * What is shown, and where. A lane is a strip of activity, and under that `depth` rows of its call stack.
 * @typedef {{fromS: number, toS: number, firstLane: number, laneCount: number, left: number, top: number,
 *   width: number, pitch: number, strip: number, depth: number}} Scene
 */

export const STACK_ROW_PIXELS = 15;

const { frames } = measuredTree;

/** @type {Map<number, Frame[]>} */
const paths = new Map();

/**
 * The last row has the innermost frame, however deep that is.
 * @param {number} index
 * @param {number} level
 * @param {number} depth
 * @returns {Frame | undefined}
 */
export function frameInRow(index, level, depth) {
  if (index < 0) return undefined;
  const path = paths.get(index) ?? pathOf(frames[index]).slice(1);
  paths.set(index, path);
  return path[level === depth - 1 ? Math.max(level, path.length - 1) : level];
}

/**
 * @param {Scene} scene
 * @param {number} time
 */
function xOf(scene, time) {
  return scene.left + ((time - scene.fromS) * scene.width) / (scene.toS - scene.fromS);
}

/**
 * The middle of a lane's strip; NaN if it is not shown.
 * @param {Scene} scene
 * @param {number} lane
 */
function yOf(scene, lane) {
  const place = lane - scene.firstLane;
  return place >= 0 && place < scene.laneCount ? scene.top + place * scene.pitch + scene.strip / 2 : NaN;
}

/**
 * Stacks the parts by their shares. In a thin strip they are mixed instead.
 * @param {Int32Array} words Of the image.
 * @param {Float32Array} colours Red, green and blue of each part.
 * @param {Pixels} pixels
 * @param {number} top
 * @param {number} height
 * @param {boolean} highlights
 */
function paintStrip(words, colours, pixels, top, height, highlights) {
  const { cover, lengths, width } = pixels;
  for (let x = 0; x < width; x += lengths[x]) {
    const all = cover[COVER * x + ALL];
    const alpha = highlights ? 40 + (215 * cover[COVER * x + CHOSEN]) / all : 255;
    for (let y = 0, part = 0, left = (cover[COVER * x] * height) / all; all > 0 && y < height; y++) {
      let red = 0.5;
      let green = 0.5;
      let blue = 0.5;
      for (let room = 1; room > 0;) {
        const taken = part === PARTS.length - 1 || room < left ? room : left;
        red += taken * colours[3 * part];
        green += taken * colours[3 * part + 1];
        blue += taken * colours[3 * part + 2];
        room -= taken;
        left -= taken;
        if (room > 0) left = (cover[COVER * x + ++part] * height) / all;
      }
      const at = (top + y) * width + x;
      // Red is the lowest byte, on every machine that has a browser.
      const word = red | (green << 8) | (blue << 16) | (alpha << 24);
      for (let k = 0; k < lengths[x]; k++) words[at + k] = word;
    }
  }
}

/**
 * @param {Surface} surface
 * @param {Scene} scene
 * @param {Pixels} pixels
 * @param {number} top
 */
function paintStack(surface, scene, pixels, top) {
  for (let level = 0; level < scene.depth; level++) {
    const y = top + level * STACK_ROW_PIXELS;
    for (let x = 0, end = 0; x < scene.width; x = end) {
      const frame = frameInRow(pixels.frames[x], level, scene.depth);
      while (end < scene.width && frameInRow(pixels.frames[end], level, scene.depth) === frame) end++;
      if (!frame) continue;
      const fill = colour(frame.name === chosen() ? "frame-chosen" : frame.colour);
      surface.box(fill, scene.left + x, y, end - x - Number(end - x > 3), STACK_ROW_PIXELS - 1);
      if (end - x > 28)
        surface.label(data.names[frame.name], scene.left + x + 3, y + 7.5, { room: end - x - 6, variable: "text" });
    }
  }
}

/**
 * @param {Surface} surface
 * @param {Scene} scene
 */
export function paintLanes(surface, scene) {
  const isChosen = new Uint8Array(frames.length);
  for (const frame of frames)
    isChosen[frame.index] = frame.parent ? Number(frame.name === chosen()) | isChosen[frame.parent.index] : 0;
  const highlights = isChosen.includes(1);
  const pixels = new Pixels(scene.width);
  const image = new ImageData(scene.width, scene.laneCount * scene.pitch);
  const words = new Int32Array(image.data.buffer);
  const colours = Float32Array.from(PARTS.flatMap((part) => channels(colour(part.variable))));
  const stride = Math.max(roundUp(14 / scene.pitch), 1);
  for (let place = 0; place < scene.laneCount; place++) {
    const lane = lanes[scene.firstLane + place];
    pixels.gather(lane, scene.fromS, scene.toS, isChosen);
    paintStrip(words, colours, pixels, place * scene.pitch, scene.strip, highlights);
    paintStack(surface, scene, pixels, scene.top + place * scene.pitch + scene.strip + 2);
    if (place % stride === 0)
      surface.label(
        stride > 1 ? `rank ${lane.band.first}` : lane.label,
        scene.left - 8,
        yOf(scene, scene.firstLane + place),
        { align: "right", variable: "text" },
      );
  }
  const strips = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height });
  strips.getContext("2d")?.putImageData(image, 0, 0);
  surface.pen.imageSmoothingEnabled = false;
  surface.pen.drawImage(strips, scene.left, scene.top);
}

/**
 * @param {Surface} surface
 * @param {Scene} scene
 */
export function paintAxis(surface, scene) {
  const step = roundUp(((scene.toS - scene.fromS) * 120) / scene.width);
  const digits = Math.min(Math.max(-Math.floor(Math.log10(step) + 1e-9), 0), 12);
  const first = Math.ceil(scene.fromS / step);
  for (let k = 0; k < 100 && (first + k) * step <= scene.toS; k++) {
    const x = Math.round(xOf(scene, (first + k) * step));
    surface.box(colour("line"), x, 14, 1, scene.top - 14 + scene.laneCount * scene.pitch);
    if (x < surface.width - 40) surface.label(`${((first + k) * step).toFixed(digits)} s`, x, 7, { align: "center" });
  }
}

/**
 * A line with a rim, which shows on any colour.
 * @param {Surface} surface
 * @param {Scene} scene
 * @param {Path2D} path
 * @param {number} width
 */
function stroke(surface, scene, path, width) {
  const { pen } = surface;
  pen.save();
  pen.beginPath();
  pen.rect(scene.left, 0, scene.width, scene.top + scene.laneCount * scene.pitch);
  pen.clip();
  for (const [variable, rim] of /** @type {const} */ ([
    ["card", 1.5],
    ["text", 0],
  ])) {
    pen.strokeStyle = colour(variable);
    pen.lineWidth = width + rim;
    pen.stroke(path);
  }
  pen.restore();
}

/**
 * Each pixel shows where the path is at its middle. It is joined between lanes only where there is room for that.
 * @param {Surface} surface
 * @param {Scene} scene
 */
export function paintCriticalPath(surface, scene) {
  const laneAt = Array.from({ length: scene.width }, (_, x) => {
    const time = scene.fromS + ((x + 0.5) * (scene.toS - scene.fromS)) / scene.width;
    const span = criticalPath[firstAfter(criticalPath.length, (place) => criticalPath[place].toS, time)];
    return span && span.fromS <= time && lanes[span.lane].frameAt(time) ? span.lane : -1;
  });
  const joins = laneAt.filter((lane, x) => lane !== laneAt[x - 1]).length < scene.width / 25;
  const [along, across] = [new Path2D(), new Path2D()];
  for (let x = 0, end = 0; x < scene.width; x = end) {
    while (laneAt[end] === laneAt[x]) end++;
    const [y, nextY] = [yOf(scene, laneAt[x]), yOf(scene, laneAt[end])];
    if (Number.isNaN(y)) continue;
    along.moveTo(scene.left + x, y);
    along.lineTo(scene.left + end, y);
    if (!joins || Number.isNaN(nextY)) continue;
    across.moveTo(scene.left + end, y);
    across.lineTo(scene.left + end, nextY);
  }
  surface.pen.setLineDash([2, 3]);
  stroke(surface, scene, across, 1);
  surface.pen.setLineDash([]);
  stroke(surface, scene, along, 2.5);
}

/**
 * How many arrows can be told apart.
 * @param {Scene} scene
 */
export function mostArrows(scene) {
  return Math.max(250, 4 * scene.laneCount);
}

/**
 * Draws them if they are few enough to be told apart, and gives the number in view.
 * @param {Surface} surface
 * @param {Scene} scene
 */
export function paintArrows(surface, scene) {
  const seen = arrows.filter(
    ({ sentS, receivedS, from, to }) =>
      Math.max(sentS, receivedS) >= scene.fromS &&
      Math.min(sentS, receivedS) <= scene.toS &&
      !Number.isNaN(yOf(scene, from) + yOf(scene, to)),
  );
  const path = new Path2D();
  for (const arrow of seen.length <= mostArrows(scene) ? seen : []) {
    const [x, y, tipX, tipY] = [
      xOf(scene, arrow.sentS),
      yOf(scene, arrow.from),
      xOf(scene, arrow.receivedS),
      yOf(scene, arrow.to),
    ];
    const angle = Math.atan2(y - tipY, x - tipX);
    path.moveTo(x, y);
    for (const turn of [0.4, -0.4]) {
      path.lineTo(tipX, tipY);
      path.lineTo(tipX + 7 * Math.cos(angle + turn), tipY + 7 * Math.sin(angle + turn));
    }
  }
  surface.pen.globalAlpha = 0.65;
  stroke(surface, scene, path, 0.8);
  surface.pen.globalAlpha = 1;
  return seen.length;
}

// What the timeline says about itself, and about a point in it.
import { data, secondsOf } from "./data.js";
import { note } from "./dom.js";
import { counted, format, shorten } from "./format.js";
import { pathOf } from "./frames.js";
import { arrows, lanes } from "./lanes.js";
import { PARTS } from "./theme.js";
import { mostArrows } from "./timeline_paint.js";

const source = data.timeline;
const hasBands = lanes.some(({ band }) => band.first !== band.last);

/** @param {number} ticks */
function durationOf(ticks) {
  return format(secondsOf(ticks), "duration");
}

/**
 * With enough digits to tell the pixels of that span apart.
 * @param {number} time
 * @param {number} spanS
 */
function moment(time, spanS) {
  return `${time.toFixed(Math.min(Math.max(Math.ceil(3 - Math.log10(spanS)), 0), 9))} s`;
}

export function describeTimeline() {
  const isReduced = !source.is_exact || source.arrow_stride > 1 || source.lacks_threads;
  note(
    "timeline-note",
    `Seconds since the first record, ${source.is_exact ? "at full resolution" : `reduced to a resolution of ${durationOf(source.resolution_ticks)}`}.`,
    "Each pixel shows the shares of its time, and the call stack that has most of it.",
    hasBands &&
      "Each lane adds up neighbouring ranks, and has the call stacks of the first. Arrows are only between lanes.",
    source.lacks_threads && "Only main threads are shown.",
    source.arrow_stride > 1 && `One message in ${source.arrow_stride} has an arrow.`,
    source.critical_resolution_ticks > 1 &&
      `The critical path has a resolution of ${durationOf(source.critical_resolution_ticks)}.`,
    isReduced && "For all details, make a report of a part, with `--from`, `--to` or `--ranks`.",
  );
}

/**
 * @param {import("./timeline_paint.js").Scene} scene
 * @param {number | null} arrowCount In view; null if they are turned off.
 */
export function describeView(scene, arrowCount) {
  const { fromS, toS } = scene;
  const span = `From ${moment(fromS, toS - fromS)} to ${moment(toS, toS - fromS)} (${format(toS - fromS, "duration")}).`;
  if (arrowCount === null || arrows.length === 0) return span;
  return `${span} ${arrowCount > mostArrows(scene) ? "Zoom in to see the messages." : `${counted(arrowCount, "message")} drawn.`}`;
}

/**
 * @param {import("./lanes.js").Lane} lane
 * @param {number} time
 * @param {number} spanS
 */
export function describePoint(lane, time, spanS) {
  const run = lane.runAt(time);
  const frame = lane.frameAt(time);
  const where = `${lane.title}, at ${moment(time, spanS)}`;
  if (!frame) return [where, data.run.selected ? "Not recorded, or not selected" : "Not recorded"];
  const callers = pathOf(frame)
    .slice(1, -1)
    .map(({ name }) => shorten(data.names[name], 60));
  const parts = PARTS.map(({ label }, k) => ({ label, percent: lane.percents[PARTS.length * run + k] })).filter(
    ({ percent }) => percent > 0,
  );
  return [
    (source.is_exact ? "" : "Mostly ") + (frame.parent ? data.names[frame.name] : "(outside all events)"),
    callers.length > 0 && `in ${callers.length > 8 ? "… > " : ""}${callers.slice(-8).join(" > ")}`,
    where,
    `${format(lane.edges[run + 1] - lane.edges[run], "duration")} of ${parts.map(({ label, percent }) => (percent < 100 ? `${percent}% ${label}` : label)).join(", ")}`,
  ];
}

// The call trees, which the flame graph and the timeline both draw.
import { data, unpack } from "./data.js";

/**
 * @typedef {object} Frame
 * @property {number} index
 * @property {Frame | null} parent
 * @property {Frame[]} children
 * @property {number} depth
 * @property {number} event
 * @property {import("./types.js").Name} name
 * @property {boolean} isStage
 * @property {boolean} isFunction Its time outside MPI calls is an estimate.
 * @property {boolean} hasHidden
 * @property {number} pathCount Of its event.
 * @property {string} colour A variable of the style sheet.
 */

/** The kinds of `enum region_kind`. */
const [STAGE, MPI, IO, FUNCTION] = [1, 2, 5, 6];

export class CallTree {
  /** @param {import("./types.js").FlameData} source */
  constructor(source) {
    const frames = unpack(source.frames);
    const events = unpack(source.events);
    this.metrics = source.metrics;
    this.hidden = source.hidden;
    this.values = unpack(source.values);
    this.stride = (frames.length + events.length) / 3;
    /** @type {Frame[]} */
    this.frames = [];
    for (let index = 0; 3 * index < frames.length; index++) {
      const [above, event, hasHidden] = frames.subarray(3 * index);
      const [name, kind, pathCount] = events.subarray(3 * event);
      const parent = index === 0 ? null : this.frames[above];
      const isStage = kind === STAGE || !parent;
      const isFunction = kind === FUNCTION;
      const ownColour = isFunction ? `frame-function-${name % 2}` : `frame-${name % 4}`;
      const colour = isStage ? "frame-stage" : kind === MPI ? "frame-mpi" : kind === IO ? "frame-io" : ownColour;
      const depth = parent ? parent.depth + 1 : 0;
      this.frames.push({
        index,
        parent,
        children: [],
        depth,
        event,
        name,
        isStage,
        isFunction,
        hasHidden: hasHidden > 0,
        pathCount,
        colour,
      });
      parent?.children.push(this.frames[index]);
    }
  }

  /**
   * @param {import("./types.js").Metric} metric
   * @param {number} column 0 for the sum over ranks, and then each single rank.
   */
  totals(metric, column) {
    const start = (column * this.metrics.length + this.metrics.indexOf(metric)) * this.stride;
    const own = this.values.subarray(start, start + this.stride);
    return { ofFrames: own.subarray(0, this.frames.length), ofEvents: own.subarray(this.frames.length) };
  }
}

/** That of events comes first. */
export const callTrees = data.flames.map((source) => new CallTree(source));

/** The same without functions, whose moments are not known. */
export const measuredTree = data.measured ? new CallTree(data.measured) : callTrees[0];

/**
 * From the root down to that frame.
 * @param {Frame} frame
 */
export function pathOf(frame) {
  const path = [];
  for (let at = /** @type {Frame | null} */ (frame); at; at = at.parent) path.push(at);
  return path.reverse();
}

// What a flame graph shows for one metric and one way of combining ranks, in numbers and in words.
import { cellOf, data, stages } from "./data.js";
import { counted, format, share } from "./format.js";

/** @typedef {import("./frames.js").Frame} Frame */
/** @typedef {{label: string, column: number, divisor: number}} Combination */

/** @param {number} ns */
const seconds = (ns) => `${format(ns / 1e9, "seconds")} ${data.run.time_unit}`;

/** @type {Record<import("./types.js").Metric, {title: string, write: (value: number) => string}>} */
export const METRICS = {
  time: { title: "Time", write: seconds },
  sync: { title: "Sync (waiting)", write: seconds },
  flops: { title: "Flops", write: (value) => `${format(value, "count")} flop` },
  bytes: { title: "Bytes sent", write: (value) => format(value, "bytes") },
  collective_bytes: { title: "Bytes sent in collectives", write: (value) => format(value, "bytes") },
  io: { title: "File I/O", write: seconds },
  samples: { title: "Samples", write: (value) => `${format(value, "count")} sample${value === 1 ? "" : "s"}` },
};

/** @type {Combination[]} */
export const combinations = [
  ...(data.run.ranks > 1
    ? [
        { label: `mean over ${counted(data.run.ranks, "rank")}`, column: 0, divisor: data.run.ranks },
        { label: `sum over ${counted(data.run.ranks, "rank")}`, column: 0, divisor: 1 },
      ]
    : []),
  ...data.single_ranks.map((rank, place) => ({ label: `rank ${rank}`, column: place + 1, divisor: 1 })),
];

export class FlameView {
  /**
   * @param {import("./frames.js").CallTree} tree
   * @param {import("./types.js").Metric} metric
   * @param {Combination} combination
   */
  constructor(tree, metric, combination) {
    this.tree = tree;
    this.metric = metric;
    this.combination = combination;
    this.totals = tree.totals(metric, combination.column);
    this.whole = this.totals.ofFrames[0];
    this.sync = metric === "time" ? tree.totals("sync", combination.column).ofFrames : null;
  }

  /** @param {Frame} frame */
  valueOf(frame) {
    return this.totals.ofFrames[frame.index];
  }

  /** @param {number} value */
  write(value) {
    return METRICS[this.metric].write(value / this.combination.divisor);
  }

  /**
   * The total of the frames that pass a test, without those inside another.
   * @param {(frame: Frame) => boolean} test
   */
  sumOf(test) {
    const isCovered = new Uint8Array(this.tree.frames.length);
    let sum = 0;
    for (const frame of this.tree.frames) {
      const isInside = frame.parent !== null && isCovered[frame.parent.index] > 0;
      isCovered[frame.index] = Number(isInside || test(frame));
      sum += !isInside && isCovered[frame.index] ? this.valueOf(frame) : 0;
    }
    return sum;
  }

  /**
   * Says that a total is the table's only where that is so. A stage's row, a recursion through stages and a choice of
   * one stage each count in another way.
   * @param {Frame} frame
   */
  tableWords(frame) {
    if (this.metric !== "time" || (this.combination.column > 0 && data.run.ranks > 1)) return "";
    if (frame.isFunction) return "";
    const rows = stages.flatMap((stage) => [stage.row, ...stage.events]).filter((row) => row.name === frame.name);
    const tableS = rows.reduce((sum, row) => sum + (cellOf(row, "mean_s") ?? 0), 0);
    const ownS = this.totals.ofEvents[frame.event] / 1e9 / data.run.ranks;
    if (rows.length === 0) return "";
    if (Math.abs(tableS - ownS) > 1e-9 * (ownS + frame.pathCount)) {
      if (!frame.isStage) return " The table counts it by the stages in which it began.";
      const followers =
        data.run.time_unit === "s" ? "" : ", and has the threads that only follow the main thread into it";
      return ` The table's row differs: it leaves out any stage inside${followers}.`;
    }
    return rows.length === 1
      ? " That is the table's figure."
      : ` That is the sum of its ${rows.length} rows in the table.`;
  }

  /** @param {Frame} frame */
  describe(frame) {
    const value = this.valueOf(frame);
    const own = Math.max(value - frame.children.reduce((sum, child) => sum + this.valueOf(child), 0), 0);
    const all = this.totals.ofEvents[frame.event];
    const together = `All its ${frame.pathCount} frames: ${this.write(all)}, ${share(all, this.whole)} of total.`;
    return [
      data.names[frame.name] + (frame.isStage && frame.parent ? " (stage)" : ""),
      `${METRICS[this.metric].title}: ${this.write(value)}, ${this.combination.label}`,
      frame.isFunction && this.metric === "time" && "Estimated: only the MPI calls under it are measured",
      frame.parent !== null &&
        `${share(value, this.valueOf(frame.parent))} of parent, ${share(value, this.whole)} of total`,
      `Self${frame.hasHidden ? ", with paths too small to be kept" : ""}: ${this.write(own)}`,
      this.sync !== null &&
        this.sync[frame.index] > 0 &&
        `Waiting: ${share(this.sync[frame.index], value)} of its time`,
      frame.pathCount > 1
        ? together + this.tableWords(frame)
        : frame.parent !== null && this.tableWords(frame).replace("That is", "Its time is").trim(),
    ].map((line) => line || false);
  }
}

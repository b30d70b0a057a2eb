// The timeline's data. Times are seconds since the trace's first record.
import { data, secondsOf, unpack } from "./data.js";
import { ranksOf } from "./format.js";
import { measuredTree } from "./frames.js";
import { PARTS } from "./theme.js";

const source = data.timeline;

/** The places in a pixel's cover after those of the parts, and how many there are in all. */
export const CHOSEN = PARTS.length;
export const ALL = CHOSEN + 1;
export const COVER = ALL + 1;

export const startS = secondsOf(source.start_ticks);
export const endS = secondsOf(source.start_ticks + source.length_ticks);

/**
 * The first place in a sorted list whose item lies after that time.
 * @param {number} count
 * @param {(place: number) => number} timeAt
 * @param {number} time
 */
export function firstAfter(count, timeAt, time) {
  let low = 0;
  for (let high = count; low < high;) {
    const middle = (low + high) >> 1;
    if (timeAt(middle) <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A row of runs, each with a frame (-1 for none) and the percentages of the parts of a time. */
export class Lane {
  /** @param {import("./types.js").TimelineData["lanes"][0]} lane */
  constructor(lane) {
    const numbers = unpack(lane.runs);
    const stride = source.is_exact ? 3 : 1 + PARTS.length;
    this.band = lane;
    this.label = ranksOf(lane) + (lane.thread ? `.${lane.thread}` : "");
    this.title = ranksOf(lane) + (lane.thread ? `, thread ${lane.thread}` : "");
    this.count = numbers.length / stride;
    this.edges = new Float64Array(this.count + 1).fill(startS);
    this.frames = new Int32Array(this.count);
    this.percents = new Uint8Array(PARTS.length * this.count);
    for (let run = 0, units = 0; run < this.count; run++) {
      const at = run * stride;
      units += numbers[at];
      this.edges[run + 1] = secondsOf(
        source.start_ticks + Math.min(units * source.resolution_ticks, source.length_ticks),
      );
      this.frames[run] = numbers[at + 1] - 1;
      if (source.is_exact) {
        this.percents[PARTS.length * run + numbers[at + 2]] = 100;
      } else {
        this.percents[PARTS.length * run] = 100;
        for (let part = 1; part < PARTS.length; part++) {
          this.percents[PARTS.length * run + part] = numbers[at + 1 + part];
          this.percents[PARTS.length * run] -= numbers[at + 1 + part];
        }
      }
    }
  }

  /**
   * It is -1 before the first, and `count` after the last.
   * @param {number} time
   */
  runAt(time) {
    return firstAfter(this.count + 1, (place) => this.edges[place], time) - 1;
  }

  /** @param {number} time */
  frameAt(time) {
    return measuredTree.frames[this.frames[this.runAt(time)]] ?? null;
  }
}

export const lanes = source.lanes.map((lane) => new Lane(lane));

/** @type {{sentS: number, receivedS: number, from: number, to: number}[]} */
export const arrows = [];
for (let numbers = unpack(source.arrows), at = 0, ticks = source.start_ticks; at < numbers.length; at += 4) {
  ticks += numbers[at];
  const length = Math.floor(numbers[at + 1] / 2) * (numbers[at + 1] % 2 ? -1 : 1);
  const arrow = {
    sentS: secondsOf(ticks),
    receivedS: secondsOf(ticks + length),
    from: numbers[at + 2],
    to: numbers[at + 3],
  };
  // It may have been sent in a stage that is not selected.
  if (lanes[arrow.from].frameAt(arrow.sentS)) arrows.push(arrow);
}

/** @type {{fromS: number, toS: number, lane: number}[]} */
export const criticalPath = [];
for (let numbers = unpack(source.critical_path), at = 0, ticks = source.start_ticks; at < numbers.length; at += 3) {
  const from = ticks + numbers[at];
  ticks = from + numbers[at + 1];
  criticalPath.push({ fromS: secondsOf(from), toS: secondsOf(ticks), lane: numbers[at + 2] });
}

/** What lies under each pixel of a lane. One of these serves all lanes in turn. */
export class Pixels {
  /** @param {number} width */
  constructor(width) {
    this.width = width;
    /** For each pixel: how much of it each part covers, then the chosen event, and then all. */
    this.cover = new Float32Array(COVER * width);
    /** For how many pixels that holds. Those that follow the first have no cover of their own. */
    this.lengths = new Int32Array(width);
    this.frames = new Int32Array(width);
    this.best = new Float32Array(width);
    this.tenures = new Float32Array(measuredTree.frames.length);
    this.tenurePixels = new Int32Array(measuredTree.frames.length);
  }

  /**
   * @param {Lane} lane
   * @param {number} fromS
   * @param {number} toS
   * @param {Uint8Array} isChosen By frame.
   */
  gather(lane, fromS, toS, isChosen) {
    const { cover, best, tenures, tenurePixels, width } = this;
    const { edges, frames, percents } = lane;
    const scale = width / (toS - fromS);
    cover.fill(0);
    best.fill(0);
    tenurePixels.fill(-1);
    this.frames.fill(-1);
    this.lengths.fill(1);
    for (let run = Math.max(lane.runAt(fromS), 0); run < lane.count && edges[run] < toS; run++) {
      const frame = frames[run];
      const left = Math.max((edges[run] - fromS) * scale, 0);
      const right = Math.min((edges[run + 1] - fromS) * scale, width);
      for (let x = Math.floor(left); frame >= 0 && x < right; x++) {
        const part = Math.min(right, x + 1) - Math.max(left, x);
        for (let k = 0; k < PARTS.length; k++) cover[COVER * x + k] += (part * percents[PARTS.length * run + k]) / 100;
        cover[COVER * x + CHOSEN] += part * isChosen[frame];
        cover[COVER * x + ALL] += part;
        tenures[frame] = part + (tenurePixels[frame] === x ? tenures[frame] : 0);
        tenurePixels[frame] = x;
        if (tenures[frame] > best[x]) {
          best[x] = tenures[frame];
          this.frames[x] = frame;
        }
        if (part === 1 && right >= x + 2) {
          this.lengths[x] = Math.floor(right) - x;
          this.frames.fill(frame, x, x + this.lengths[x]);
          x += this.lengths[x] - 1;
        }
      }
    }
  }
}

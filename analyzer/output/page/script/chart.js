// A chart of equal cells in columns and rows, which the pointer and the arrow keys both reach.
import { Surface } from "./canvas.js";
import { byId, element } from "./dom.js";
import { roundUp } from "./format.js";
import { colour, scaleColour } from "./theme.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @typedef {{left: number, top: number, width: number, height: number, columns: number, rows: number}} Plot */

/**
 * @typedef {object} Content
 * @property {(width: number) => Plot} layOut
 * @property {(chart: Chart) => void} paint
 * @property {(column: number, row: number) => import("./tooltip.js").Lines} describe
 * @property {(column: number, row: number) => void} [activate]
 */

const AXIS_PIXELS = 36;

export class Chart extends Surface {
  /**
   * @param {string} id
   * @param {Content} content
   */
  constructor(id, content) {
    super(byId(id, HTMLCanvasElement), () => this.paintAll());
    this.content = content;
    this.plot = content.layOut(0);
    this.column = this.row = 0;
    this.hasCursor = false;
    this.canvas.tabIndex = 0;
    this.canvas.setAttribute("role", "application");
    this.canvas.setAttribute("aria-describedby", "tooltip");
    this.canvas.addEventListener("pointermove", (event) => this.point(event));
    this.canvas.addEventListener("click", (event) => this.point(event) && content.activate?.(this.column, this.row));
    this.canvas.addEventListener("keydown", (event) => this.moveByKey(event));
    for (const type of ["pointerleave", "blur"]) this.canvas.addEventListener(type, () => this.leave());
    this.update();
  }

  /**
   * Its edges are whole pixels, with a gap where there is room.
   * @param {number} column
   * @param {number} row
   * @returns {[number, number, number, number]}
   */
  cell(column, row) {
    const { left, top, width, height, columns, rows } = this.plot;
    const [x, right] = [column, column + 1].map((edge) => Math.round(left + (edge * width) / columns));
    const [y, bottom] = [row, row + 1].map((edge) => Math.round(top + (edge * height) / rows));
    return [
      x,
      y,
      Math.max(right - x - Number(width > 6 * columns), 1),
      bottom - y - Number(rows > 1 && height > 6 * rows),
    ];
  }

  /**
   * Shades a cell, and writes its figure into it if there is room.
   * @param {number} column
   * @param {number} row
   * @param {number} level From 0 to 1.
   * @param {() => string} textOf
   */
  shade(column, row, level, textOf) {
    const [x, y, width, height] = this.cell(column, row);
    this.box(scaleColour(level), x, y, width, height);
    if (width > 58)
      this.label(textOf(), x + width / 2, y + height / 2 + 0.5, {
        align: "center",
        room: width,
        variable: level > 0.6 ? "card" : "text",
      });
  }

  /**
   * Writes under as many columns as there is room for.
   * @param {(column: number) => string} textOf
   * @param {string} title
   * @param {number} place Where in a column, from 0 to 1.
   */
  labelColumns(textOf, title, place = 0.5) {
    const { left, top, width, height, columns } = this.plot;
    const room = this.pen.measureText(textOf(columns - 1)).width + 24;
    const stride = Math.max(roundUp((room * columns) / width), 1);
    for (let column = 0; column < columns; column += stride)
      this.label(textOf(column), left + ((column + place) * width) / columns, top + height + 10, { align: "center" });
    this.label(title, left + width / 2, top + height + 27, { align: "center" });
  }

  /**
   * Draws lines at round values, and gives the pixels for one unit.
   * @param {number} largest
   * @param {(value: number) => string} write
   * @param {number} finest
   */
  drawLevels(largest, write, finest) {
    const { left, top, width, height } = this.plot;
    const step = Math.max(roundUp(largest / 5 || finest), finest);
    const count = Math.max(Math.ceil(largest / step), 1);
    for (let k = 0; k <= count; k++) {
      const y = Math.round(top + height * (1 - k / count));
      this.box(colour("line"), left, y, width, 1);
      this.label(write(k * step), left - 8, y, { align: "right" });
    }
    return height / (count * step);
  }

  paintAll() {
    this.plot = this.content.layOut(this.width);
    this.column = Math.min(this.column, this.plot.columns - 1);
    this.row = Math.min(this.row, this.plot.rows - 1);
    this.clear(this.plot.top + this.plot.height + AXIS_PIXELS);
    this.content.paint(this);
    this.pen.strokeStyle = colour("text");
    if (this.hasCursor) this.pen.strokeRect(...this.cell(this.column, this.row));
  }

  /**
   * @param {number} column
   * @param {number} row
   */
  moveTo(column, row) {
    const isInside = column >= 0 && column < this.plot.columns && row >= 0 && row < this.plot.rows;
    if (isInside && (!this.hasCursor || column !== this.column || row !== this.row)) {
      Object.assign(this, { column, row, hasCursor: true });
      this.update();
    }
    return isInside;
  }

  leave() {
    if (this.hasCursor) this.update();
    this.hasCursor = false;
    hideTooltip();
  }

  /** @param {MouseEvent} event */
  point(event) {
    const { x, y } = this.pointOf(event);
    const { left, top, width, height, columns, rows } = this.plot;
    const isInside = this.moveTo(Math.floor(((x - left) * columns) / width), Math.floor(((y - top) * rows) / height));
    if (isInside) showTooltip(this.content.describe(this.column, this.row), event.clientX, event.clientY);
    else this.leave();
    return isInside;
  }

  /** @param {KeyboardEvent} event */
  moveByKey(event) {
    const { column, row } = this;
    const moves = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1], Enter: [0, 0] };
    const move = { ...moves, Home: [-column, 0], End: [this.plot.columns - 1 - column, 0] }[event.key];
    if (!move) return;
    event.preventDefault();
    const isFirst = !this.hasCursor && event.key.startsWith("Arrow");
    this.moveTo(column + (isFirst ? 0 : move[0]), row + (isFirst ? 0 : move[1]));
    if (event.key === "Enter") this.content.activate?.(column, row);
    const [x, y, width, height] = this.cell(this.column, this.row);
    const { left, top } = this.canvas.getBoundingClientRect();
    showTooltip(this.content.describe(this.column, this.row), left + x + width / 2, top + y + height / 2);
  }
}

/**
 * @param {string} id
 * @param {string} highest
 */
export function showScale(id, highest) {
  byId(id).replaceChildren("0", element("span", "swatch scale"), highest, ". A grey cell has none.");
}

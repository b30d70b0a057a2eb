// A canvas that is sharp on any screen, and drawn again when its width, the theme or the chosen event changes.
import { onChoice } from "./choice.js";
import { colour, onTheme } from "./theme.js";

export class Surface {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {() => void} paint
   */
  constructor(canvas, paint) {
    const pen = canvas.getContext("2d");
    if (!pen) throw new Error("The browser cannot draw");
    this.canvas = canvas;
    this.pen = pen;
    this.paint = paint;
    this.width = 0;
    this.isDue = false;
    new ResizeObserver(() => canvas.clientWidth !== this.width && this.update()).observe(canvas);
    onTheme(() => this.update());
    onChoice(() => this.update());
  }

  /** Any number of calls before the screen's next frame give one painting. */
  update() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      this.width = this.canvas.clientWidth;
      if (this.width > 0) this.paint();
    });
  }

  /** @param {number} height */
  clear(height) {
    const size = [this.width, height].map((pixels) => Math.round(pixels * devicePixelRatio));
    if (this.canvas.width !== size[0] || this.canvas.height !== size[1]) [this.canvas.width, this.canvas.height] = size;
    this.canvas.style.height = `${height}px`;
    this.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.pen.clearRect(0, 0, this.width, height);
    this.pen.font = `11px ${getComputedStyle(this.canvas).fontFamily}`;
    this.pen.textBaseline = "middle";
  }

  /**
   * @param {string} fill
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   */
  box(fill, x, y, width, height) {
    this.pen.fillStyle = fill;
    this.pen.fillRect(x, y, width, height);
  }

  /**
   * @param {string} text
   * @param {number} x
   * @param {number} y
   * @param {{align?: CanvasTextAlign, room?: number, variable?: string}} how
   */
  label(text, x, y, { align = "left", room = Infinity, variable = "muted" } = {}) {
    let shown = text.slice(0, 300);
    for (let length = shown.length, width; length > 0 && (width = this.pen.measureText(shown).width) > room;) {
      length = Math.min(length - 1, Math.floor((length * room) / width));
      shown = length > 1 ? `${text.slice(0, length)}…` : "";
    }
    this.pen.fillStyle = colour(variable);
    this.pen.textAlign = align;
    this.pen.fillText(shown, x, y);
  }

  /** @param {MouseEvent} event */
  pointOf(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }
}

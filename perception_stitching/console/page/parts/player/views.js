// The player's pictures and plots.

import { h } from "../dom.js";
import { plot } from "../plot.js";

// One camera's picture. On a full frame, a box marks the part that a policy sees.
export function cameraView({ name, width, height, crop }) {
  const canvas = h("canvas", { width, height, role: "img", "aria-label": name });
  const box = crop && h("div", { class: "crop", title: "What a policy sees" });
  const element = h("figure", {}, canvas, box, h("figcaption", {}, name));
  element.style.setProperty("--aspect", width / height);
  ["left", "top", "width", "height"].forEach((side, index) => {
    if (box) box.style[side] = `${(100 * crop[index]) / (index % 2 ? height : width)}%`;
  });
  let drawn = null;

  // Decodes a JPEG, and returns the function that draws it, so that all cameras change together.
  element.prepare = async (jpeg) => {
    if (jpeg && jpeg === drawn) return () => {};
    const bitmap = await createImageBitmap(new Blob([jpeg])).catch(() => {
      throw new Error(`A frame of '${name}' is damaged.`);
    });
    return () => {
      canvas.getContext("2d").drawImage(bitmap, 0, 0, width, height);
      bitmap.close();
      drawn = jpeg;
    };
  };
  return element;
}

export function motionPlots(timeline, onSeek) {
  const x = timeline.times_s;
  const gaps = timeline.gaps.map((step) => ({ from: x[step], to: x[step + 1], tone: "warn" }));
  const line = (name, values, factor) => ({ name, x, y: values.map((value) => value * factor) });
  const axes = (rows, factor) => rows.map((values, axis) => line("xyz"[axis], values, factor));
  const format = (value) => (Math.round(10 * value) / 10 + 0).toFixed(1);
  const drawn = (title, lines, yLeast, bands = []) =>
    plot({ title, xUnit: "s", format, onSeek }).draw(lines, { yLeast, bands: [...bands, ...gaps] });
  const opening = [line("opening", timeline.gripper_width_m, 1000)];
  return [
    drawn("Moved, cm", axes(timeline.moved_m, 100), [-1, 1]),
    drawn("Turned, degrees", axes(timeline.turned_rad, 180 / Math.PI), [-5, 5]),
    drawn("Gripper, mm", opening, [0, 10], closings(timeline.closing, x)),
  ];
}

function closings(marked, x) {
  const bands = [];
  marked.forEach((on, step) => {
    if (on && !marked[step - 1]) bands.push({ from: x[step], tone: "info", name: "told to close" });
    if (on) bands.at(-1).to = x[step + 1] ?? x[step];
  });
  return bands;
}

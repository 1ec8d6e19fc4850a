// A line plot that fills its container's width. Its height is the CSS variable --plot-height.
//
//   const loss = plot({ title: "Loss", xUnit: "steps", log: true });
//   loss.draw([{ name: "training", x: [0, 10, 20], y: [3, 2, 1.5] }], { xRange: [0, 100] });
//
// The legend gives each line's value under the cursor, or its last. With `onSeek(x)`, dragging
// calls that, and the owner moves the cursor with `point(x)`. Otherwise it follows the pointer.

import { fill, h, stylesheet, svg } from "./dom.js";

stylesheet(import.meta.url);

const COLUMNS = 600;
const rounded = (value) => String(Number(value.toPrecision(3)));
const percent = (share) => `${(100 * share).toFixed(2)}%`;

export function plot({ title, xUnit = "", log = false, format = rounded, onSeek = null }) {
  const [legend, area, yTicks, xTicks] = ["legend", "area", "y", "x"].map((name) => h("div", { class: name }));
  const cursor = h("div", { class: "cursor", hidden: true });
  const caption = h("figcaption", {}, h("h3", {}, title), legend);
  const element = h("figure", { class: "plot" }, caption, yTicks, area, xTicks);
  let [shown, across, pointed] = [[], scale([0, 1]), null];

  // `bands` are shaded stretches of x: { from, to, tone, name }. `yLeast` is the least range of y.
  element.draw = (lines, { xRange, yLeast = [], bands = [] } = {}) => {
    shown = lines.map((line) => ({ ...drawable(line, log), value: h("b") }));
    across = scale(xRange ?? extent(shown.flatMap((line) => line.x)));
    const up = scale(extent([...shown.flatMap((line) => line.y), ...yLeast]), log, 0.06);
    const rules = up.ticks.map((y) => svg("path", { class: "rule", d: `M0 ${1 - up(y)}H1` }));
    const shades = bands.map(({ from, to, tone }) =>
      svg("path", { class: `band ${tone}`, d: `M${across(from)} 0V1H${across(to)}V0Z` }));
    const curves = shown.map((line, index) =>
      svg("path", { class: `line colour${index % 6}`, d: path(line, across, up) }));
    const frame = { viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img", "aria-label": title };
    fill(area, svg("svg", frame, shades, rules, curves), cursor);
    fill(yTicks, up.ticks.map((y) => tick(rounded(y), "bottom", up(y))));
    fill(xTicks, across.ticks.map((x, index) => tick(`${x} ${index ? "" : xUnit}`, "left", across(x))));
    const named = new Map(bands.filter((band) => band.name).map((band) => [band.name, band.tone]));
    fill(legend,
      shown.map((line, index) => h("span", { class: `colour${index % 6}` }, line.name, line.value)),
      [...named].map(([name, tone]) => h("span", { class: `shade ${tone}` }, name)));
    element.point(pointed);
    return element;
  };

  element.point = (x) => {
    pointed = x;
    cursor.hidden = x === null;
    if (x !== null) cursor.style.left = percent(across(x));
    for (const line of shown) {
      const y = line.y[lastUpTo(line.x, x ?? Infinity)];
      line.value.textContent = y === undefined ? "–" : format(y);
    }
  };

  const xOf = (event) => {
    const { left, width } = area.getBoundingClientRect();
    return across.at(Math.min(Math.max((event.clientX - left) / width, 0), 1));
  };
  if (onSeek) {
    area.classList.add("seeks");
    area.onpointerdown = (event) => {
      area.setPointerCapture(event.pointerId);
      onSeek(xOf(event));
    };
    area.onpointermove = (event) => void (area.hasPointerCapture(event.pointerId) && onSeek(xOf(event)));
  } else {
    area.onpointermove = (event) => element.point(xOf(event));
    area.onpointerleave = () => element.point(null);
  }
  return element;
}

// The index of the last of these rising values that is at most `limit`, or 0.
export function lastUpTo(values, limit) {
  let [low, high] = [0, values.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (values[middle] <= limit) low = middle;
    else high = middle - 1;
  }
  return low;
}

function drawable({ name, x, y }, log) {
  const kept = (_, index) => Number.isFinite(y[index]) && (!log || y[index] > 0);
  return { name, x: x.filter(kept), y: y.filter(kept) };
}

const extent = (values) =>
  values.length ? [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))] : [1, 2];

// Maps a value to its share of the axis. `at` maps back, and `ticks` are round values in the range.
function scale(range, log = false, margin = 0) {
  const [forth, back] = log ? [Math.log10, (power) => 10 ** power] : [Number, Number];
  const [least, most] = range.map(forth);
  const spare = margin * (most - least) || (most > least ? 0 : 0.5);
  const [low, high] = [least - spare, most + spare];
  const share = (value) => (forth(value) - low) / (high - low);
  const decades = log && high - low > 1;
  const ticks = decades ? roundValues(low, high, 1).map(back) : roundValues(back(low), back(high));
  return Object.assign(share, { at: (part) => back(low + part * (high - low)), ticks });
}

function roundValues(low, high, finest = 0) {
  const rough = Math.max((high - low) / 5, finest);
  const step = [1, 2, 5, 10].map((one) => one * 10 ** Math.floor(Math.log10(rough))).find((one) => one >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

// Of a long line, only each column's lowest and highest point are drawn, so that a spike stays.
function path({ x, y }, across, up) {
  const stride = Math.ceil(x.length / COLUMNS);
  const points = [];
  for (let start = 0; start < x.length; start += stride) {
    const column = y.slice(start, start + stride);
    const ends = new Set(extent(column).map((value) => start + column.indexOf(value)).sort((a, b) => a - b));
    for (const at of ends) points.push(`${across(x[at]).toFixed(4)} ${(1 - up(y[at])).toFixed(4)}`);
  }
  return points.length ? `M${points[0]}L${points.join(" ")}` : "";
}

function tick(text, side, share) {
  const label = h("span", {}, text);
  label.style[side] = percent(share);
  return label;
}

// The workspace from above and from the side, with the tool, its target and home in it.

import { fill, h, stylesheet, svg } from "./dom.js";

stylesheet(import.meta.url);

const [WIDTH, HEIGHT, MARGIN] = [160, 130, 14];
// Each view has the axis that runs to the right, and the one that runs up, with their signs.
const VIEWS = [
  { title: "From above", right: [1, 1], up: [0, -1], labels: ["y →", "x ↓"] },
  { title: "From the side", right: [0, 1], up: [2, 1], labels: ["x →", "z ↑"] },
];

// `element.draw({ workspace: { min_m, max_m }, tool, target, home })`. Each may be null.
export function workspace() {
  const pictures = VIEWS.map(({ title }) => svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title }));
  const figures = VIEWS.map(({ title, labels }, at) => h("figure", {}, pictures[at], h("small", {}, title, h("span", { class: "axes" }, labels.join(" ")))));
  const place = h("span", { class: "place" });
  const key = ["tool", "target", "home"].map((name) => h("span", { class: `key ${name}` }, name));
  const element = h("div", { class: "workspace" }, figures, h("small", { class: "row" }, key, place));
  element.draw = (values) => {
    VIEWS.forEach((view, at) => fill(pictures[at], shapes(view, values)));
    place.textContent = values.tool ? `${values.tool.map((metres) => Math.round(metres * 100)).join(", ")} cm` : "";
  };
  return element;
}

function shapes(view, { workspace: box, tool, target, home }) {
  const corners = box ? [box.min_m, box.max_m] : [];
  const flat = (point) => [point[view.right[0]] * view.right[1], -point[view.up[0]] * view.up[1]];
  const points = [...corners, tool, home].filter(Boolean).map(flat);
  if (!points.length) return [];
  const [low, high] = [Math.min, Math.max].map((end) => [0, 1].map((at) => end(...points.map((point) => point[at]))));
  const scale = Math.min(...[WIDTH, HEIGHT].map((side, at) => (side - 2 * MARGIN) / Math.max(high[at] - low[at], 0.1)));
  const placed = (point) => flat(point).map((value, at) => [WIDTH, HEIGHT][at] / 2 + (value - (low[at] + high[at]) / 2) * scale);
  const dot = (point, name, r) => point && svg("circle", { class: name, cx: placed(point)[0], cy: placed(point)[1], r });
  const [[x1, y1], [x2, y2]] = box ? corners.map(placed) : [[], []];
  return [
    box && svg("rect", { x: Math.min(x1, x2), y: Math.min(y1, y2), width: Math.abs(x2 - x1), height: Math.abs(y2 - y1), rx: 3 }),
    dot(home, "home", 3),
    dot(target, "target", 7),
    dot(tool, "tool", 4),
  ];
}

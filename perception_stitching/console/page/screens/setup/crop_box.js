// A camera's picture with a square on it, which a pointer or the keys move and resize.

import { h } from "../../parts/dom.js";

const LEAST_PX = 8;
const CORNERS = { nw: [1, 1], ne: [0, 1], sw: [1, 0], se: [0, 0] };
const MOVES = { ArrowLeft: [-1, 0, 0], ArrowRight: [1, 0, 0], ArrowUp: [0, -1, 0], ArrowDown: [0, 1, 0], "+": [-1, -1, 2], "=": [-1, -1, 2], "-": [1, 1, -2], _: [1, 1, -2] };

const clamp = (value, low, high) => Math.round(Math.min(Math.max(value, low), high));

// `element.set(crop)` shows [x, y, width, height], or for null the central square. It gives what it shows.
export function cropBox(label, onChange) {
  const picture = h("img", { alt: "", draggable: "false" });
  const corners = Object.keys(CORNERS).map((name) => h("span", { class: `corner ${name}`, "data-corner": name }));
  const box = h("div", { class: "box", tabindex: 0, role: "application", "aria-label": `${label}. Arrow keys move it, and plus and minus resize it.` }, corners);
  const element = Object.assign(h("div", { class: "cropper" }, picture, h("div", { class: "shade" }, h("div")), box), { picture });
  const size = () => [picture.naturalWidth, picture.naturalHeight];
  let region, drag;

  element.set = (crop) => {
    const [width, height] = size();
    const side = Math.min(width, height);
    region = crop ?? [(width - side) >> 1, (height - side) >> 1, side, side];
    const [left, top, across, down] = region.map((value, at) => `${Math.min(100, (100 * value) / size()[at % 2])}%`);
    for (const one of [box, element.querySelector(".shade div")]) Object.assign(one.style, { left, top, width: across, height: down });
    element.style.maxWidth = `calc(var(--tallest) * ${width / height})`;
    return region;
  };

  function place(x, y, ...sides) {
    const [width, height] = size();
    const fits = Math.min(1, width / sides[0], height / sides[1]);
    const [across, down] = sides.map((side) => Math.max(Math.floor(side * fits), LEAST_PX));
    onChange([clamp(x, 0, width - across), clamp(y, 0, height - down), across, down]);
  }

  function pixel({ clientX, clientY }) {
    const { left, top, width } = picture.getBoundingClientRect();
    return [clientX - left, clientY - top].map((value, at) => clamp((value * size()[0]) / width, 0, size()[at]));
  }

  // A square from a fixed corner towards the pointer, as far as the picture allows.
  function stretch(anchor, to) {
    const ways = to.map((value, at) => value - anchor[at]);
    const room = ways.map((way, at) => (way < 0 ? anchor[at] : size()[at] - anchor[at]));
    const side = Math.min(Math.max(...ways.map(Math.abs)), ...room);
    if (side >= LEAST_PX) place(...anchor.map((value, at) => (ways[at] < 0 ? value - side : value)), side, side);
  }

  element.addEventListener("pointerdown", (event) => {
    // A finger beside the square scrolls the page.
    if (event.button || (event.pointerType === "touch" && !box.contains(event.target))) return;
    const [from, [x, y, across, down], corner] = [pixel(event), region, CORNERS[event.target.dataset.corner]];
    if (corner) drag = (to) => stretch([x + corner[0] * across, y + corner[1] * down], to);
    else if (event.target === box) drag = (to) => place(x + to[0] - from[0], y + to[1] - from[1], across, down);
    else drag = (to) => stretch(from, to);
    element.setPointerCapture(event.pointerId);
    event.preventDefault();
    box.focus({ preventScroll: true });
  });
  element.addEventListener("pointermove", (event) => drag?.(pixel(event)));
  element.addEventListener("lostpointercapture", () => (drag = null));

  box.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(MOVES, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    const fine = event.shiftKey && event.key.startsWith("Arrow");
    const [right, down, wider] = MOVES[event.key].map((way) => way * (fine ? 1 : Math.ceil(size()[0] / 80)));
    if (Math.min(region[2], region[3]) + wider >= LEAST_PX) place(region[0] + right, region[1] + down, region[2] + wider, region[3] + wider);
  });
  return element;
}

// The list of episodes. Only the rows in view are built, so its length costs nothing.

import { h } from "../../parts/dom.js";
import { isAside, titleOf } from "./episodes.js";
import { badges, duration } from "./flags.js";

const ROW_PX = 42;
const SPARE_ROWS = 6;

export function episodeList(choose, signal) {
  const sheet = h("div", { role: "presentation" });
  const element = h("div", { class: "list", role: "listbox", "aria-label": "Episodes", tabindex: 0 }, sheet);
  let [rows, chosen, chosenInView] = [[], null, false];
  const built = new Map();

  function draw() {
    const first = Math.max(Math.floor(element.scrollTop / ROW_PX) - SPARE_ROWS, 0);
    const fitting = Math.ceil(Math.min(element.clientHeight, innerHeight) / ROW_PX);
    const inView = rows.slice(first, first + fitting + 2 * SPARE_ROWS);
    // A row that has not changed keeps its element, so that a click on it is never lost.
    for (const [row, item] of built) {
      if (inView.includes(row)) continue;
      built.delete(row);
      item.remove();
    }
    element.removeAttribute("aria-activedescendant");
    inView.forEach((row, offset) => {
      if (!built.has(row)) built.set(row, sheet.insertBefore(option(row), sheet.children[offset] ?? null));
      const item = built.get(row);
      Object.assign(item, { ariaPosInSet: first + offset + 1, ariaSetSize: rows.length });
      Object.assign(item, { id: `episode-${first + offset}`, ariaSelected: row.file === chosen });
      Object.assign(item.style, { top: `${(first + offset) * ROW_PX}px`, height: `${ROW_PX}px` });
      if (row.file === chosen) element.setAttribute("aria-activedescendant", item.id);
    });
  }

  const option = (row) =>
    h("div", { role: "option", class: isAside(row) && "aside", onclick: () => choose(row.file) },
      h("b", {}, titleOf(row)),
      h("small", {}, row.flags ? row.steps && badges(row).length < 2 && duration(row.seconds) : "…"),
      h("span", {}, badges(row)));

  element.show = (newRows, newChosen) => {
    const atEnd = element.scrollTop + element.clientHeight >= rows.length * ROW_PX - 2;
    const [grew, moved] = [rows.length && newRows.length > rows.length, newChosen !== chosen];
    [rows, chosen] = [newRows, newChosen];
    sheet.style.height = `${rows.length * ROW_PX}px`;
    if (moved) element.reveal();
    else if (atEnd && grew) element.scrollTop = rows.length * ROW_PX;
    draw();
  };

  function scrollThatShowsChosen() {
    const top = rows.findIndex((row) => row.file === chosen) * ROW_PX;
    return Math.min(Math.max(element.scrollTop, top + ROW_PX - element.clientHeight), top);
  }

  element.reveal = () => {
    element.scrollTop = scrollThatShowsChosen();
    chosenInView = true;
  };
  element.onscroll = () => {
    chosenInView = Math.abs(scrollThatShowsChosen() - element.scrollTop) < 1;
    draw();
  };
  const resizes = new ResizeObserver(() => {
    if (chosenInView) element.reveal();
    draw();
  });
  resizes.observe(element);
  signal.addEventListener("abort", () => resizes.disconnect());
  return element;
}

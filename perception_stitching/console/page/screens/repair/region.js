// A part of the screen that is built anew only when what it shows is another thing.

import { fill, h } from "../../parts/dom.js";
import { successive } from "../../parts/signals.js";
import { watch } from "../../parts/state.js";

// `build(pick(state), signal)` gives the content. Its signal aborts when that is replaced.
export function region(pick, build, signal) {
  const element = h("div", { class: "stack region", tabindex: -1 });
  const nextContent = successive(signal);
  watch(pick, (value) => {
    const hadFocus = element.contains(document.activeElement);
    fill(element, build(value, nextContent()));
    if (hadFocus) element.focus({ preventScroll: true });
  }, signal);
  return element;
}

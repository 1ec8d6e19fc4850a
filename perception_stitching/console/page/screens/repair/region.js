// A part of the screen that is built anew only when what it shows is another thing.

import { fill, h } from "../../parts/dom.js";
import { watch } from "../../parts/state.js";

// `build(pick(state), signal)` gives the content. Its signal aborts when that is replaced.
export function region(pick, build, signal) {
  const element = h("div", { class: "stack region", tabindex: -1 });
  let replaced = new AbortController();
  watch(pick, (value) => {
    const hadFocus = element.contains(document.activeElement);
    replaced.abort();
    replaced = new AbortController();
    fill(element, build(value, AbortSignal.any([signal, replaced.signal])));
    if (hadFocus) element.focus({ preventScroll: true });
  }, signal);
  return element;
}

// Each camera with the policy's crop, and beside it the view that is restored from it.

import { badge, fill, h } from "../../parts/dom.js";
import { successive } from "../../parts/signals.js";
import { watch } from "../../parts/state.js";
import { restoredStream, stream } from "../../parts/stream.js";

export function cameras(scenario, signal) {
  const names = scenario.cameras.map(({ name }) => name);
  const figures = new Map(names.map((name) => [name, camera(name, signal)]));
  const element = h("div", { class: "grid cameras" }, [...figures.values()]);
  const nextViews = successive(signal);
  watch((now) => names.filter((name) => now.scenario && isRestored(now.scenario, name)), (restored) => {
    const restoring = nextViews();
    for (const old of element.querySelectorAll(".restored")) old.remove();
    for (const name of restored) figures.get(name).after(restoredView(name, scenario, restoring));
  }, signal);
  return element;
}

// Without the monitor, nothing says which cameras a restoration is for.
function isRestored({ verdict, measurements, arguments: given }, name) {
  if (measurements?.restore) return `${name}.frames` in measurements.restore;
  return verdict ? verdict.restoration?.cameras.includes(name) : Boolean(given.restoration && given.policy && !given.monitor);
}

function camera(name, signal) {
  const caption = h("figcaption", { class: "row spread" });
  watch(({ scenario }) => [scenario?.views?.views[name], scenario && isRestored(scenario, name)], ([view, restored]) => {
    const moved = view && view !== name ? `Moved to ${view}` : restored && "Moved";
    fill(caption, h("strong", {}, name), moved ? badge(moved, "warn") : h("small", {}, "The policy sees the blue frame"));
  }, signal);
  return h("figure", {}, stream(`camera/${name}`, signal), caption);
}

const restoredView = (name, scenario, signal) =>
  h("figure", { class: "restored" }, restoredStream(name, scenario, signal),
    h("figcaption", { class: "row spread" }, h("strong", {}, name), badge("Restored view, as the policy sees it", "ok")));

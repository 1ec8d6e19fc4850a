// The robot's part of the header: Stop, the sound, and a strip that sums up the scenario.

import { badge, fill, h, stylesheet } from "../dom.js";
import { watch } from "../state.js";
import { gateOf, promptOf, troublesOf } from "./situation.js";
import { soundButton } from "./sound.js";
import { stopButton, stopFailure } from "./stop.js";

stylesheet(import.meta.url);

const strip = h("a", { class: "strip", href: "#live" });
fill(document.getElementById("stop"), soundButton, stopButton);
document.getElementById("strip").before(stopFailure);
fill(document.getElementById("strip"), strip);

function summary({ scenario, ended }) {
  if (!scenario) return ended?.failed && { title: "Ended", tone: "bad", message: ended.why };
  const { title, tone, reason } = gateOf(scenario);
  const { message, count } = promptOf(scenario);
  const troubles = troublesOf(scenario).map(({ name, tone }) => [name, tone]);
  return { title, tone, message: tone === "bad" ? reason : message, count, troubles };
}

watch(summary, (now) => {
  strip.hidden = !now;
  if (!now) return;
  const troubles = now.troubles?.map(([name, tone]) => badge(name === "camera_monitor" ? "Check the cameras" : `Check ${name}`, tone));
  fill(strip, badge(now.title, now.tone), h("span", { class: "words" }, now.message), now.count && h("small", {}, now.count), troubles);
});

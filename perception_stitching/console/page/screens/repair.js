// The Repair screen: from the camera monitor's alarm to a policy that runs again.

import { post } from "../parts/api.js";
import { badge, button, card, empty, fill, h, stylesheet } from "../parts/dom.js";
import { startForm } from "../parts/scenario.js";
import { state, watch } from "../parts/state.js";
import { banner } from "./repair/banner.js";
import { cameras, encoder, putBack, restore } from "./repair/cheap.js";
import { mover } from "./repair/mover.js";
import { region } from "./repair/region.js";
import { offer, underWay } from "./repair/replays.js";

stylesheet(import.meta.url);

const WAYS = {
  put_back: { title: "Put the camera back", cost: "About a minute, by hand", panel: putBack },
  restore: { title: "Restore the view", cost: "One button, and no replay", panel: restore },
  encoder: { title: "Use a stored encoder", cost: "One button, and no replay", panel: encoder },
  adapt: { title: "Adapt an encoder", cost: "About 15 replays, and a short fit", panel: offer },
  stitch: { title: "Stitch a second policy", cost: "Replay everything, and train again", panel: offer },
};

export function show(root, { signal }) {
  const situation = ({ scenario, repair }) =>
    !scenario?.nodes.includes("camera_monitor") ? "unwatched" : repair ? `watched ${scenario.id}` : "starting";
  fill(root, region(situation, (now, signal) => (now === "unwatched" ? unwatched(signal)
    : now === "starting" ? empty("The camera monitor is starting", "It takes a few seconds.") : watched(signal)), signal));
}

function unwatched(signal) {
  return [
    h("h1", {}, "Repair a moved camera"),
    h("p", { class: "quiet" }, "While a policy is deployed, the camera monitor notices a moved camera and stops the arm. "
      + "This screen then leads you through the repair. In simulation, you can move a camera here and try each way."),
    card("Deploy a policy", startForm("deploy", {}, signal)),
  ];
}

function watched(signal) {
  const shown = ({ repair }) => repair && [repair.work?.way ?? repair.way, Boolean(repair.work), repair.work?.cameras ?? repair.cameras];
  const panel = region(shown, (now, signal) => {
    const [way, isUnderWay, names] = now ?? [];
    if (!way) return cameras(signal);
    return card(WAYS[way].title, (isUnderWay ? underWay : WAYS[way].panel)({ way, names, signal }));
  }, signal);
  const side = h("div", { class: "stack side" }, ways(signal), state.scenario.simulated && mover(signal));
  return [banner(signal), h("div", { class: "flow" }, side, panel)];
}

function ways(signal) {
  const rows = Object.entries(WAYS).map(([way, { title, cost }]) => {
    const label = [h("b", {}, title), badge("Recommended", "info"), h("small", {}, cost)];
    return button(label, () => post("repair/choose", { way }), { class: "way", "data-way": way });
  });
  const heading = h("h2");
  const list = h("section", { class: "stack ways", "aria-label": "Ways to repair" }, heading, rows);
  watch(({ repair }) => repair && [repair.ways, repair.way, repair.recommended, repair.work?.way], (now) => {
    const [offered = [], chosen, recommended, working] = now ?? [];
    list.hidden = !offered.length && !working;
    heading.textContent = recommended || working ? "Ways to repair, cheapest first" : "Other ways, if you want one";
    for (const row of rows) {
      const { way } = row.dataset;
      row.hidden = !offered.includes(way) && way !== working;
      row.ariaPressed = String(way === (working ?? chosen));
      row.disabled = Boolean(working) && way !== working;
      row.title = row.disabled ? "Finish the repair that is under way, or give it up." : "";
      row.querySelector(".badge").hidden = way !== recommended || Boolean(working);
    }
  }, signal);
  return list;
}

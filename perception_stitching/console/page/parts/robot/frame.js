// What Live and Record share: a view for each scenario in turn, and how that starts and ends.

import { address, badge, button, card, fill, h, problem } from "../dom.js";
import { endScenario } from "../scenario.js";
import { successive } from "../signals.js";
import { state, watch } from "../state.js";

const DOING = { record: "Saving", deploy: "Deploying", replay: "Replaying", sim: "Simulating", restore: "Restoring views" };

// Fills `root` with `view(scenario, signal)`, anew when a scenario comes, has started, or goes.
export function eachScenario(root, view, signal) {
  const nextView = successive(signal);
  watch(({ scenario }) => scenario && [scenario.id, scenario.phase], () => {
    const showing = nextView();
    const { scenario } = state;
    fill(root, scenario && scenario.phase !== "running" ? progress(scenario, showing) : view(scenario, showing));
  }, signal);
}

export function title(scenario, signal, ...links) {
  const { policy, out } = scenario.arguments;
  const rig = scenario.rig.startsWith("/") ? scenario.rig.split("/").pop() : scenario.rig;
  const what = h("span");
  // A repair swaps the policy while the scenario runs.
  watch(({ repair }) => repair?.policy ?? policy, (active) => {
    what.textContent = `${DOING[scenario.name]} ${active ? `'${active}' ` : out ? `into '${out}' ` : ""}with the rig ${rig}`;
  }, signal);
  const domain = scenario.own && scenario.simulated && h("small", { title: "For pes call and ros2" }, `ROS_DOMAIN_ID=${scenario.domain_id}`);
  return h("div", { class: "row spread" },
    h("p", { class: "row quiet" }, badge(scenario.simulated ? "Simulated" : "Real robot", scenario.simulated ? "info" : "warn"), what, domain),
    h("div", { class: "row" }, links, scenario.own && scenario.phase !== "ending" && button("End scenario", endScenario)));
}

export const link = (label, ...place) => h("a", { class: "button", href: address(...place) }, label);

function progress(scenario, signal) {
  if (scenario.phase === "ending") return card("Ending the scenario", h("p", { class: "quiet" }, "The arm stops first. Then any episode is written."));
  const [bar, nodes] = [h("progress", { max: scenario.nodes.length + 1, "aria-label": "Nodes started" }), h("div", { class: "row" })];
  watch((now) => scenario.nodes.map((name) => now.scenario?.health[name]?.level !== "starting"), (started) => {
    bar.value = started.filter(Boolean).length + 0.3;
    fill(nodes, scenario.nodes.map((name, at) => badge(started[at] ? `✓ ${name}` : name, started[at] ? "ok" : "")));
  }, signal);
  return [card("Starting the scenario", bar, nodes, h("p", { class: "quiet" }, "This takes some seconds. A policy's first start takes longer.")), title(scenario, signal)];
}

// How the last scenario ended, if there is something to tell.
export function ending() {
  const { ended } = state;
  if (!ended || !(ended.why || ended.outcomes.length)) return null;
  const log = ended.failed && ended.log.length > 0 && h("details", {}, h("summary", {}, `The end of the log of ${ended.node}`), h("pre", { class: "scrolls" }, ended.log.join("\n")));
  const results = ended.name === "deploy" && !ended.failed && h("a", { href: address("compare") }, "Compare the trials");
  return card(`The scenario '${ended.name}' has ended`, ended.failed && problem(ended.why), ended.outcomes.map((text) => h("p", {}, text)), results, log);
}

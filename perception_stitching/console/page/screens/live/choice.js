// Chooses the scenario to start.

import { address, card, h } from "../../parts/dom.js";
import { startForm } from "../../parts/scenario.js";

const JOBS = {
  record: ["Record", "Show the robot a task. With the rig 'sim' you need no robot, and steer with the keyboard."],
  deploy: ["Deploy a policy", "Run trials of a trained policy, while the monitor watches its cameras."],
  replay: ["Replay", "Repeat a dataset's episodes under the present cameras."],
  sim: ["Simulate", "Only look and steer. Nothing is recorded."],
};

// `name` is a scenario, and `chosen` the policy or the dataset for it.
export function choice(heading, [name, chosen], signal) {
  if (!Object.hasOwn(JOBS, name)) name = "record";
  const tabs = Object.entries(JOBS).map(([one, [label]]) =>
    h("a", { class: "button", href: address("live", one), "aria-current": one === name && "true" }, label));
  const form = startForm(name, chosen ? { [name === "replay" ? "source" : "policy"]: chosen } : {}, signal);
  return card(heading, h("div", { class: "row jobs" }, tabs), h("p", { class: "quiet" }, JOBS[name][1]), form);
}

// The camera monitor's word: the alarm, or that all is well and how to carry on.

import { address, button, h } from "../../parts/dom.js";
import { promptOf, sentence } from "../../parts/robot/situation.js";
import { call } from "../../parts/scenario.js";
import { region } from "./region.js";

const HAVE_WAYS = ["moved", "covered", "blocked"];

export const banner = (signal) => region(pick, (now) => now && build(now), signal);

function pick({ scenario, repair }) {
  if (!repair) return null;
  const { fault, faults, restoration } = scenario.verdict;
  const silent = scenario.health.camera_monitor.level === "silent";
  const unarmed = !fault && promptOf(scenario).answers.includes("gate/arm");
  const alarms = faults.map(({ cause, message }) => [cause, ...sentence(message).split(/\. (.*)/)]);
  return { silent, alarms, other: !faults.length && fault, restored: restoration?.cameras, policy: repair.policy, unarmed, working: Boolean(repair.work) };
}

function build({ silent, alarms, other, restored, policy, unarmed, working }) {
  if (silent) return note("bad", "The camera monitor has gone silent", "No trial runs without it. If it does not come back, deploy again.");
  if (other) return note("bad", "The cameras cannot be judged", sentence(other));
  if (alarms.length) {
    return alarms.map(([cause, title, remedy]) =>
      note("bad", title, HAVE_WAYS.includes(cause) ? "The policy will not move the arm until this is repaired." : `${remedy}.`));
  }
  const words = restored ? `'${policy}' now sees the restored view of ${restored.join(" and ")}.` : `The cameras show what '${policy}' knows.`;
  if (working) return note("info", "A repair is under way", words);
  const next = unarmed ? button("Arm and carry on", () => call("gate/arm"), { class: "primary" })
    : [h("a", { class: "button", href: address("live") }, "Go to the trials"), h("a", { class: "button", href: address("compare") }, "Compare them")];
  return note("ok", "All is well", words, h("div", { class: "row" }, next));
}

const note = (tone, title, words, next) =>
  h("div", { class: `note banner row spread ${tone}` }, h("div", { role: "status" }, h("h1", {}, title), h("p", {}, words)), next);

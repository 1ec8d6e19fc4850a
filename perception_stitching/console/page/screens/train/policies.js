// The stored policies: where each came from, its curves, and ways to try it.

import { post } from "../../parts/api.js";
import { address, badge, button, field, fill, h, problem, select } from "../../parts/dom.js";
import { setParameters, startForm } from "../../parts/scenario.js";
import { watch } from "../../parts/state.js";
import { curves } from "./curves.js";

// `element.list(policies)` keeps the cards that have not changed, with whatever is open in them.
export function policyList(signal) {
  const heading = h("h2", {}, "Policies");
  const element = h("section", { class: "stack policies", hidden: true }, heading);
  let cards = new Map();
  element.list = (policies) => {
    const old = cards;
    cards = new Map(policies.map((one, index) => {
      const key = JSON.stringify([one.name, one.id, one.problem]);
      return [key, old.get(key) ?? policyCard(one, index === 0, signal)];
    }));
    for (const [key, card] of old) if (!cards.has(key)) card.remove();
    let before = heading;
    for (const card of cards.values()) {
      if (!card.parentNode) before.after(card);
      before = card;
    }
    element.hidden = !policies.length;
  };
  return element;
}

function policyCard(policy, newest, signal) {
  const title = h("h3", {}, policy.name);
  if (policy.problem) return h("article", { class: "card" }, title, problem(policy.problem));
  const kinds = [...new Set(policy.slots.map((slot) => slot.kind))].filter((kind) => kind !== "trained");
  const when = new Date(1000 * policy.changed_s).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const panel = h("div", { class: "stack deploy", hidden: true });
  // Its form comes in later, and its button would be below the fold.
  new ResizeObserver(() => !panel.hidden && panel.scrollIntoView({ block: "nearest" })).observe(panel);
  const deploy = button("Deploy…", () => {
    if (!panel.firstChild) fillDeploy(panel, policy, signal);
    deploy.ariaExpanded = !(panel.hidden = !panel.hidden);
    deploy.classList.toggle("primary", panel.hidden && newest);
  }, { class: newest && "primary", "aria-expanded": "false" });
  const score = policy.simulated && button("Score in simulation", async () => {
    await post("train/score", { policy: policy.name });
    scrollTo({ top: 0, behavior: "smooth" });
  });
  const drawn = policy.curves && h("details", { open: newest }, h("summary", {}, "Curves"), curves().draw(policy.curves));
  return h("article", { class: "card", "aria-label": policy.name },
    h("div", { class: "row spread" },
      h("div", { class: "row" }, title, kinds.map((kind) => badge(kind, "info")), h("small", {}, `${when} · ${policy.id}`)),
      h("div", { class: "row" }, score, deploy)),
    h("p", {}, story(policy).join(" ")), panel, drawn);
}

function story({ origin, slots, task }) {
  const replaced = slots.flatMap((slot, index) => {
    const name = `slot ${index + 1} (${slot.camera})`;
    if (slot.kind === "stitched") return `${slot.stitched_into}, with the encoder of ${slot.stitched_from} in ${name}.`;
    return slot.kind === "adapted" ? `${slot.adapted_from}, with ${name} fitted anew on ${slot.episodes} replays.` : [];
  });
  if (replaced.length) return replaced.map((text) => `Made of ${text}`);
  const seen = `Its task is ${task}, and it sees through ${slots.map((slot) => slot.camera).join(" and ")}.`;
  const trained = origin.dataset && `Trained on ${origin.episodes} episodes of ${origin.dataset}, for ${origin.steps} steps.`;
  const error = typeof origin.action_error === "number" && `Validation error: ${origin.action_error.toFixed(3)}.`;
  const foreign = origin.runs_at && `It comes from another tool, and runs as ${origin.runs_at}.`;
  return [trained, foreign, seen, error].filter(Boolean);
}

function fillDeploy(panel, { name, slots, simulated, task, robot }, signal) {
  const toLive = () => (location.hash = address("live"));
  const swap = button("Swap it into the running trials", () => setParameters("policy", { policy: name }).then(toLive));
  const swapping = h("div", { class: "row" }, swap, h("small", {}, "It takes over between two trials. The cameras stay as they are."));
  watch(({ scenario }) => Boolean(scenario?.arguments.policy), (running) => (swapping.hidden = !running), signal);
  const controls = slots.map((slot, index) => [index + 1, `A blind control, without ${slot.camera}`]);
  const blind = select([[0, "The policy"], ...controls]);
  const own = simulated ? { task, robot, cameras: slots.map((slot) => slot.camera).join(",") } : {};
  const holder = h("div", { onstarted: toLive });
  blind.onchange = () => fill(holder, startForm("deploy", { policy: name, blind: Number(blind.value), ...own }, signal));
  blind.onchange();
  fill(panel, swapping, field("Run", blind, "A blind control shows how often the policy succeeds with one camera hidden from it."), holder);
}

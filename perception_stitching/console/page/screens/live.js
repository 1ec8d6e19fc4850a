// Live: the cameras, the gate, what the stack waits for, and its health.

import { post } from "../parts/api.js";
import { address, badge, button, card, fill, h, stylesheet } from "../parts/dom.js";
import { prompt } from "../parts/prompt.js";
import { eachScenario, ending, link, title } from "../parts/robot/frame.js";
import { gateOf, sentence, troublesOf } from "../parts/robot/situation.js";
import { steering } from "../parts/robot/steering.js";
import { WAITING } from "../parts/start_form.js";
import { state, watch } from "../parts/state.js";
import { workspace } from "../parts/workspace.js";
import { cameras } from "./live/cameras.js";
import { choice } from "./live/choice.js";

stylesheet(import.meta.url);

const LATE = /^inference took|went stale|s late\b/;

// With `args`, as in #live/deploy/POLICY, it offers to start that, even while another runs.
export function show(root, { args, signal }) {
  let first;
  watch(({ scenario }) => scenario?.id, (id) => {
    first ??= { id };
    if (id && id !== first.id) location.hash = state.scenario.name === "record" ? "record" : "live";
  }, signal);
  eachScenario(root, (scenario, showing) => {
    if (!scenario) return [ending(), choice("Start a scenario", args, showing)];
    return args.length ? [choice("Switch to another scenario", args, showing), title(scenario, showing, link("Back", "live"))] : view(scenario, showing);
  }, signal);
}

function view(scenario, signal) {
  const deploys = scenario.name === "deploy";
  const controls = scenario.steerable && steering(() => scenario.cameras[0].name, signal);
  if (controls && deploys) controls.prepend(h("h2", {}, "Steer to take over from the policy"));
  return [
    h("div", { class: scenario.automatic ? "top automatic" : "top" }, gate(signal), scenario.has_gate && prompt(signal)),
    alarm(signal),
    scenario.own && scenario.automatic && deploys && !scenario.arguments.lockstep && tooSlow(scenario, signal),
    h("div", { class: "beside" },
      h("div", { class: "stack" }, cameras(scenario, signal), !deploys && controls),
      h("div", { class: "stack" }, health(signal), scenario.has_gate && card("Workspace", tool(signal)))),
    title(scenario, signal, deploys && link("Compare trials", "compare"), scenario.own && link("Switch scenario", "live", deploys ? "record" : "deploy")),
    deploys && controls,
  ];
}

function gate(signal) {
  const element = h("section", { role: "status", "aria-label": "The gate" });
  watch(({ scenario }) => scenario && gateOf(scenario), (now) => {
    if (!now) return;
    element.className = `card gate ${now.tone}`;
    fill(element, h("h1", {}, now.title), h("p", {}, now.reason));
  }, signal);
  return element;
}

function alarm(signal) {
  const words = h("p");
  const element = h("div", { class: "note bad row spread alarm", role: "alert" }, words, h("a", { class: "button primary", href: address("repair") }, "Repair"));
  // The rest of a camera's fault is advice for a terminal, which Repair gives in its own way.
  watch(({ scenario }) => scenario?.verdict?.alarm ?? scenario?.verdict?.fault, (fault) => {
    element.hidden = !fault;
    words.textContent = fault && sentence(fault);
  }, signal);
  return element;
}

function tooSlow({ arguments: given }, signal) {
  const again = button("Deploy again, and let it wait", () =>
    post("scenario/start", { name: "deploy", arguments: { ...given, policy: state.repair?.policy ?? given.policy, ...WAITING }, switch: true }));
  const element = h("div", { class: "note info row spread" }, h("p", {}, "This machine cannot keep up with real time. The simulator can wait for it."), again);
  watch(({ scenario }) => scenario?.gate?.mode === "stopped" && LATE.test(scenario.gate.reason), (late) => (element.hidden = !late), signal);
  return element;
}

function health(signal) {
  const element = h("section", { class: "card health" });
  watch(({ scenario }) => scenario && troublesOf(scenario), (troubles) => {
    if (!troubles) return;
    const worst = troubles.some(({ tone }) => tone === "bad") ? "bad" : "warn";
    const isAlarm = ({ name, text }) => name === "camera_monitor" && text === sentence(state.scenario.verdict?.fault ?? "");
    fill(element,
      h("div", { class: "row spread" }, h("h2", {}, "Health"), troubles.length ? badge("Needs a look", worst) : badge("All is well", "ok")),
      troubles.map((one) => h("p", { class: `note ${one.tone}` }, h("strong", {}, `${one.name}: `), isAlarm(one) ? "See the alarm above." : one.text)));
  }, signal);
  return element;
}

function tool(signal) {
  const drawing = workspace();
  const pick = ({ scenario }) => scenario && { workspace: scenario.workspace, tool: scenario.tool, target: scenario.target, home: scenario.home };
  watch(pick, (values) => values && drawing.draw(values), signal);
  return drawing;
}

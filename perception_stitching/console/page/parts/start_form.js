// A form that starts a scenario from a rig, in place of any that is running.

import { get, post, stored } from "./api.js";
import { address, button, field, fill, h, problem, select, stylesheet } from "./dom.js";
import { state, watch } from "./state.js";

stylesheet(import.meta.url);

const FORMS = {
  record: { label: "Start the recorder", fields: ["out"], out: "demos" },
  deploy: { label: "Deploy", fields: ["policy", "out", "timeout_s"], more: ["trials"], out: "runs/trials" },
  replay: { label: "Start replaying", fields: ["source", "out"], out: "replays" },
  sim: { label: "Start the simulator", fields: [] },
};
// A simulator in lockstep puts the arm back with each scene, so going home would only take time.
export const WAITING = { lockstep: true, home: false };
const SIMULATED = ["task", "cameras"];
const FIELDS = {
  policy: ["Policy"],
  source: ["Dataset to replay"],
  out: ["Save in", "A folder. If it has episodes, the new ones are added."],
  trials: ["Trials", "It ends after this many. Empty goes on until you end it."],
  timeout_s: ["Seconds for a trial", "Allow as long as your demonstrations took. Empty is 30, or a simulated task's own limit of a few seconds."],
  task: ["Simulated task", "Such as lift, stack or push. Empty is the rig's."],
  cameras: ["Simulated cameras", "Such as frontview,agentview+orbit50. Empty is the rig's."],
};
const CHOICES = { policy: ["policy", "train", "Train one first."], source: ["dataset", "record", "Record one first."] };

// `presets` are arguments. Those with a field fill it, and the rest are passed on as they are.
export function startForm(scenario, presets = {}, signal = undefined) {
  const form = h("form", { class: "start-form stack", onsubmit: (event) => event.preventDefault() });
  build(form, scenario, presets, signal).catch((error) => fill(form, problem(error.message)));
  return form;
}

async function build(form, scenario, presets, signal) {
  const { label, fields, more = [], out } = FORMS[scenario];
  const controls = {};
  for (const name of [...fields, ...more, ...SIMULATED]) {
    const value = presets[name] || (name === "out" ? out : "");
    if (!CHOICES[name]) {
      controls[name] = h("input", { value, autocapitalize: "off", spellcheck: "false" });
      continue;
    }
    const [kind, screen, advice] = CHOICES[name];
    const names = (await stored(kind)).map((item) => item.name);
    if (!names.length) {
      const link = h("a", { href: address(screen) }, advice);
      return fill(form, h("p", { class: "quiet" }, `There is no ${kind} in this folder yet. `, link));
    }
    controls[name] = select(names, {}, value);
  }
  const rigs = await get("scenario/rigs");
  const previous = (state?.scenario ?? state?.ended)?.arguments;
  const last = presets.rig ?? previous?.rig ?? "";
  const known = rigs.find((one) => one.name === last || (one.shipped && last.endsWith(`/rigs/${one.name}.yaml`)));
  const rig = select(rigs.map((one) => [one.name, rigLabel(one)]), {}, known?.name);
  const rehearse = h("input", { type: "checkbox", checked: Boolean(presets.sim) });
  const rehearsal = h("label", { class: "row" }, rehearse, "Rehearse it in the simulator, with no robot");
  const wait = h("input", { type: "checkbox", checked: Boolean(previous?.lockstep) });
  const waiting = h("label", { class: "row" }, wait, "Let the simulator wait for the policy, so that a busy machine causes no stop");
  const labelled = (name) => field(FIELDS[name][0], controls[name], FIELDS[name][1]);
  const simulatedFields = SIMULATED.map(labelled);
  const refusal = h("div");
  const chosen = () => rigs.find((one) => one.name === rig.value);
  const isSimulated = () => chosen().simulated || rehearse.checked;

  function follow() {
    rehearsal.hidden = chosen().simulated !== false;
    waiting.hidden = scenario !== "deploy" || !chosen().simulated;
    for (const one of simulatedFields) one.hidden = !isSimulated();
    fill(refusal, chosen().problem && problem(chosen().problem));
  }

  async function start() {
    const usual = { record: chosen().simulated && { arm: true }, deploy: { policies: "." } }[scenario];
    const values = { ...usual, ...presets };
    for (const [name, control] of Object.entries(controls)) {
      values[name] = control.value.trim();
      const unused = SIMULATED.includes(name) && !isSimulated();
      if (unused || (!values[name] && name !== "out")) delete values[name];
    }
    Object.assign(values, { rig: rig.value, sim: Boolean(isSimulated()) }, !waiting.hidden && wait.checked && WAITING);
    fill(refusal);
    await post("scenario/start", { name: scenario, arguments: values, switch: Boolean(state.scenario) }).then(
      () => form.dispatchEvent(new Event("started", { bubbles: true })),
      (error) => fill(refusal, problem(error.message)),
    );
  }

  const go = button(label, start, { class: "primary", type: "submit" });
  const first = h("small");
  watch((now) => now.scenario && [now.scenario.name, now.scenario.own], (running) => {
    go.disabled = Boolean(running && !running[1]);
    first.textContent = !running ? "" : running[1] ? `This ends '${running[0]}' first.`
      : `'${running[0]}' was started in a terminal. End it there, and run pes console to switch in the browser.`;
  }, signal);
  form.addEventListener("change", follow);
  follow();
  fill(
    form,
    h("div", { class: "grid" }, field("Rig", rig), fields.map(labelled)),
    rehearsal,
    waiting,
    h("details", {}, h("summary", {}, "More options"), h("div", { class: "grid" }, more.map(labelled), simulatedFields)),
    refusal,
    h("div", { class: "row" }, go, first),
  );
}

function rigLabel({ name, shipped, simulated, problem }) {
  if (problem) return `${name} (cannot be read)`;
  return `${name} (${simulated ? "simulated" : shipped ? "an example of a real robot" : "real robot"})`;
}

// Teaching the workspace and home, by the steps of `pes teach`. The server holds the lesson.

import { post } from "../../parts/api.js";
import { address, badge, button, card, fill, h, notify, problem } from "../../parts/dom.js";
import { watch } from "../../parts/state.js";
import { workspace } from "../../parts/workspace.js";

const STEPS = { start: "Free the arm", sweep: "Sweep", home: "Set home", done: "Save" };
const ANSWERS = { start: "The arm is free", sweep: "That is all of it", home: "This is home" };

const cm = (metres) => (metres * 100).toFixed(1);

export function lesson(rigName, signal) {
  const [status, steps, words, figures] = [h("span"), h("ol", { class: "steps", hidden: true }), h("div", { class: "stack", "aria-live": "polite" }), h("div")];
  const drawing = workspace();
  // One button serves every step, so that it keeps the keyboard's focus.
  const go = button("", goOn);
  const cancel = button("Cancel", () => post("setup/lesson/end"));
  const said = h("div", { class: "stack" }, words, h("div", { class: "row" }, go, cancel), figures);
  const element = card(null, h("div", { class: "row spread" }, h("h2", {}, "Workspace and home"), status), steps, h("div", { class: "taught" }, said, drawing));
  element.classList.add("lesson");
  let rig, any, armed, shown;
  const mine = () => (any?.rig === rigName ? any : null);

  async function goOn() {
    const step = mine();
    if (!step || step.name === "failed") return post("setup/lesson/begin", {}, { rig: rigName });
    if (step.number) return post("setup/lesson/answer", { number: step.number });
    if (step.name !== "done") return;
    await post("setup/lesson/save");
    notify(`Saved to ${rigName}. ${rig.running ? "Restart the scenario" : "Start a scenario"}, then check the axes with pes jog.`, "ok");
  }

  function obstacle() {
    if (rig.simulated) return "Nobody can guide a simulated arm, so these are set in the rig's file.";
    if (rig.shipped) return "A shipped rig cannot be taught. Make your own from it first.";
    if (rig.rehearsed) return "The simulator stands in for this arm. End the rehearsal to teach the real one.";
    if (rig.running && armed) return ["The arm is armed. Disarm it on ", h("a", { href: address("live") }, "Live"), " to guide it by hand."];
    if (any && any.name !== "failed") return [h("a", { href: address("setup", any.rig) }, any.rig), " is being taught. Finish or cancel that first."];
  }

  function draw() {
    if (!rig) return;
    const step = mine();
    const active = step && step.name !== "failed";
    const { workspace: box, home, tool } = active ? step : rig;
    drawing.draw({ workspace: box, home: home?.position_m, tool });
    drawing.hidden = !(box || tool);
    fill(figures, box && table(box, home)).hidden = !box;
    const blocked = !active && obstacle();
    const silent = step?.number && !tool;
    if (shown === (shown = JSON.stringify([step?.name, step?.number, step?.error, silent, String(blocked), !rig.home, !rig.workspace]))) return;
    const taught = rig.workspace && rig.home;
    fill(status, active ? badge("Not saved", "warn") : !rig.simulated && badge(taught ? "Taught" : "Not taught", taught ? "ok" : "warn"));
    fill(steps, active && Object.entries(STEPS).map(([name, title]) => h("li", { "aria-current": name === step.name && "step" }, title)));
    fill(words, step?.error && problem(step.error), active ? instruction(step, silent) : h("p", { class: "quiet" }, blocked || "Guide the arm by hand through the space that it may use, then to where each episode starts. The console only listens."));
    go.textContent = active ? (ANSWERS[step.name] ?? (step.name === "done" ? "Save to the rig" : "Listening…")) : taught ? "Teach again" : "Teach the workspace and home";
    go.className = active || !taught ? "primary" : "";
    [go.hidden, go.disabled, cancel.hidden, steps.hidden] = [rig.simulated, !!blocked, !active, !active];
  }

  element.update = (values) => {
    rig = values;
    draw();
  };
  const isArmed = ({ scenario }) => (scenario?.gate?.mode ?? "disarmed") !== "disarmed";
  watch((state) => [state.lesson, isArmed(state)], (values) => (([any, armed] = values), draw()), signal);
  return element;
}

function instruction(step, silent) {
  const others = { connecting: "Waiting for the arm's driver…", done: "Check the values. The rig is not changed until you save them." };
  return [
    h("p", { class: "instruction" }, step.instruction ?? others[step.name]),
    step.problem && h("p", { class: "note warn" }, step.problem),
    silent && problem("No pose arrives, so the box is not growing. Check the arm's driver."),
  ];
}

function table({ min_m, max_m }, home) {
  const row = (name, values) => h("tr", {}, h("th", { scope: "row" }, name), values.map((value) => h("td", {}, cm(value))));
  const head = h("tr", {}, ["cm", "x", "y", "z"].map((name) => h("th", { scope: "col" }, name)));
  return h("table", {}, head, row("From", min_m), row("To", max_m), row("Size", max_m.map((high, at) => high - min_m[at])), home && row("Home", home.position_m));
}

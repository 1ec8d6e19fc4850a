// Set up: choose or make a rig, see its checks, crop its cameras, and teach its workspace and home.

import { get } from "../parts/api.js";
import { address, card, fill, h, problem, stylesheet } from "../parts/dom.js";
import { poll } from "../parts/signals.js";
import { state, watch } from "../parts/state.js";
import { checks } from "./setup/checks.js";
import { chooser, newRig } from "./setup/choice.js";
import { crops } from "./setup/crops.js";
import { lesson } from "./setup/lesson.js";

stylesheet(import.meta.url);

const LOOK_MS = 700;

export async function show(root, { args: [name], signal }) {
  const rigs = await get("scenario/rigs");
  await new Promise((resolve) => watch(() => null, resolve, signal));
  const running = state.scenario?.rig;
  const shipped = rigs.find((rig) => rig.shipped && running?.endsWith(`launch/rigs/${rig.name}.yaml`));
  name ??= state.lesson?.rig ?? shipped?.name ?? running ?? rigs.find((rig) => !rig.shipped)?.name;
  if (!name) return fill(root, h("h1", {}, "Set up"), newRig(rigs, true));

  const parts = [checks(), crops(name), lesson(name, signal)];
  const [findings, ...jobs] = parts;
  const next = h("p", { class: "note", role: "status" }, "Reading the rig…");
  const broken = h("div", { hidden: true });
  const body = h("div", { class: "beside", hidden: true }, h("div", { class: "stack" }, jobs), findings);
  fill(root, chooser(rigs, name), next, broken, body);

  let told;
  await poll(LOOK_MS, async () => {
    const rig = await get("setup/look", { rig: name }).catch((error) => ({ problem: error.message }));
    if (state.connected) {
      [next.hidden, body.hidden, broken.hidden] = [!!rig.problem, !!rig.problem, !rig.problem];
      if (!rig.problem) for (const part of parts) part.update(rig);
      const [tone, ...words] = rig.problem ? ["", rig.problem] : nextStep(rig);
      if (told !== (told = JSON.stringify([tone, words]))) {
        next.className = `note ${tone}`;
        fill(next, words.map((word) => (word.href ? h("a", { href: word.href }, word.text) : word)));
        fill(broken, rig.problem && unusable(name, rig));
      }
    }
  }, signal);
}

function unusable(name, rig) {
  const advice = rig.path && h("p", {}, "Correct ", h("code", {}, rig.path), " in a text editor. This page follows the file.");
  return card(`${name} does not load`, problem(rig.problem), advice);
}

function nextStep(rig) {
  const link = (text, screen) => ({ text, href: address(screen) });
  const { findings, age_s } = rig.checkup;
  const faults = findings.filter(({ level }) => level === "fault").length;
  if (rig.shipped) return ["info", "This rig comes with the package, so it cannot be changed. Choose New rig to make your own from it."];
  if (age_s === null) return ["", "Checking the cameras and the arm. Nothing on this screen moves the arm."];
  if (rig.simulated && !rig.running && faults) return ["info", "Start this rig's simulation on ", link("Live", "live"), " to check it and see its cameras."];
  if (faults) return ["bad", `Fix the ${faults > 1 ? `${faults} faults` : "fault"} under Checks. To change the rig, edit ${rig.path}. This page follows the file.`];
  if (!rig.workspace || !rig.home) return ["info", "Next, teach the workspace and home. The arm cannot be driven without them."];
  const crop = rig.simulated || rig.cameras.every((camera) => camera.crop) ? "Next, " : "Crop each camera to the work area, then ";
  return ["ok", `This rig is ready. ${crop}`, link("record demonstrations", "record"), "."];
}

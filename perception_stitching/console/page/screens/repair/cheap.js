// The repairs that need no replay, and the cameras while none is needed.

import { post } from "../../parts/api.js";
import { button, card, h } from "../../parts/dom.js";
import { deadmanCaution } from "../../parts/prompt.js";
import { call } from "../../parts/scenario.js";
import { state } from "../../parts/state.js";
import { restoredStream, stream } from "../../parts/stream.js";
import { region } from "./region.js";

const captioned = (picture, caption) => h("figure", {}, picture, h("figcaption", { class: "quiet" }, caption));
export const figure = (name, caption, signal) => captioned(stream(name, signal), caption);

export function cameras(signal) {
  const pick = ({ scenario }) => [scenario?.verdict?.cameras ?? [], scenario?.verdict?.restoration?.cameras ?? []];
  return region(pick, ([names, restored], signal) => card("Cameras", h("div", { class: "grid" }, names.map((name) => [
    figure(`camera/${name}`, name, signal),
    restored.includes(name) && captioned(restoredStream(name, state.scenario, signal), `${name}, restored for the policy`),
  ]))), signal);
}

export function putBack({ names, signal }) {
  const onWrist = state.scenario.verdict.faults.some((fault) => fault.on_wrist);
  return [
    h("p", {}, "The lines are the scene as it was in training. Turn the camera until the picture meets them, and they turn green. "
      + "This screen moves on as soon as the monitor agrees."),
    onWrist && h("div", { class: "row" }, "A wrist camera is judged only at home.", button("Arm", () => call("gate/arm")), button("Open the gripper and go home", () => call("gate/home"))),
    onWrist && deadmanCaution(signal),
    state.scenario.simulated && h("div", { class: "row" }, names.map((camera) =>
      button(`Turn ${camera} back`, () => post("repair/move", { camera, how: "back" }), { class: "primary" }))),
    h("div", { class: "grid" }, names.map((name) => figure(`overlay/${name}`, name, signal))),
  ];
}

export function restore({ names, signal }) {
  const pick = ({ scenario, repair }) => [scenario?.restoration ?? {}, repair?.recommended];
  return region(pick, ([{ phase, message, picture }, recommended], signal) => {
    const compared = (phase === "proposed" || picture) && stream("before_and_after", signal);
    if (phase === "proposed") {
      return [
        h("div", { class: "row proposal" },
          h("p", {}, "The old view can be redrawn from the new one. Accept if 'Restored' agrees with 'Before'. Objects may differ. This moves nothing."),
          button("Accept", () => call("camera_monitor/accept"), { class: "primary" }),
          button("Reject", () => call("camera_monitor/reject"))),
        compared,
      ];
    }
    if (phase === "unsure" || phase === "rejected") {
      const next = { adapt: "Adapt an encoder instead", encoder: "Use a stored encoder instead" }[recommended] ?? "Put the camera back instead";
      return [
        // The terminal's advice on the next repair is a button here.
        h("p", { class: "note warn" }, message.replace(/Put (the camera|it) back[^.]*\./, "")),
        h("div", { class: "row" },
          button(next, () => post("repair/choose", { way: recommended }), { class: "primary" }),
          button("Try again", () => call("camera_monitor/relocate"))),
        compared,
      ];
    }
    return [
      h("p", { role: "status" }, phase === "locating" ? "Finding where the camera went…" : "Let the camera and the arm stand still for a moment…"),
      h("progress", { "aria-label": "Locating" }),
      h("div", { class: "grid" }, names.map((name) => figure(`camera/${name}`, `${name} now`, signal))),
    ];
  }, signal);
}

export function encoder({ signal }) {
  const choice = ({ camera, policy }, at) => h("div", { class: "row spread" },
    h("span", {}, h("b", {}, policy), ` knows this view of ${camera}.`),
    button("Use its encoder", () => post("repair/encoder", { camera, policy }), { class: !at && "primary" }));
  return [
    region(({ repair }) => repair?.encoders ?? [], (encoders) => encoders.map(choice), signal),
    h("p", { class: "quiet" }, "A fitting view does not prove that the policy works with it, so watch the first trials."),
  ];
}

// A sound for each change, so that the operator can watch the robot and not the screen.

import { h, svg } from "../dom.js";
import { watch } from "../state.js";
import { gateOf, promptOf, sessionOf, troublesOf } from "./situation.js";

const TUNES_HZ = { alarm: [330, 220, 220], done: [523, 659, 784], running: [440, 660], asking: [660], other: [440] };
const NOTE_S = 0.11;

let audio;
let isOn = localStorage.getItem("muted") !== "true";

const waves = svg("path", { fill: "none", stroke: "currentColor", "stroke-width": 1.6 });
export const soundButton = h("button", { type: "button", class: "sound", "aria-label": "Sound", title: "Sound", onclick: () => turn(!isOn) },
  svg("svg", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: "M2 7h3l5-4v14l-5-4H2z", fill: "currentColor" }), waves));

function turn(on) {
  isOn = on;
  localStorage.setItem("muted", !on);
  soundButton.ariaPressed = on;
  waves.setAttribute("d", on ? "M12.5 7a4 4 0 010 6M15 4.5a7.5 7.5 0 010 11" : "M13 7l5 6m0-6l-5 6");
}

function play(tune) {
  if (!isOn || !audio) return;
  TUNES_HZ[tune].forEach((frequency, at) => {
    const start = audio.currentTime + at * NOTE_S;
    const [tone, level] = [new OscillatorNode(audio, { frequency }), new GainNode(audio, { gain: 0.15 })];
    level.gain.setTargetAtTime(0, start + NOTE_S / 2, NOTE_S / 6);
    tone.connect(level).connect(audio.destination);
    tone.start(start);
    tone.stop(start + NOTE_S);
  });
}

// What is worth a sound. Each stroke of steering changes the gate's mode, so that is not.
function news({ scenario, connected }) {
  if (!connected) return ["alarm"];
  if (scenario?.phase !== "running") return ["other"];
  if (gateOf(scenario).tone === "bad" || troublesOf(scenario).some(({ tone }) => tone === "bad")) return ["alarm"];
  const { phase, episodes } = sessionOf(scenario) ?? {};
  const { succeeded, answers } = promptOf(scenario);
  if (succeeded || phase === "finished") return ["done"];
  return [{ running: "running", waiting: "asking" }[phase] ?? "other", episodes, answers[0] === "gate/arm"];
}

// A browser allows sound only after a press.
for (const press of ["pointerup", "keydown"]) addEventListener(press, () => (audio ??= new AudioContext()).resume(), { capture: true });
turn(isOn);
watch(news, ([tune]) => play(tune));

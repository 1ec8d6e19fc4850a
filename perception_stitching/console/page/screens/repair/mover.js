// Moves a simulated camera, so that each repair can be tried.

import { post } from "../../parts/api.js";
import { button, card, h, select } from "../../parts/dom.js";
import { state, watch } from "../../parts/state.js";

const MOVES = { knock: "Knock it", orbit: "Orbit it 50°", back: "Put it back" };

export function mover(signal) {
  const names = state.scenario.cameras.map(({ name }) => name);
  const camera = select(names, { "aria-label": "Camera to move" }, state.repair.cameras[0] ?? names.at(-1));
  const buttons = Object.entries(MOVES).map(([how, label]) => button(label, () => post("repair/move", { camera: camera.value, how })));
  const hint = h("small");
  watch(({ repair }) => Boolean(repair?.work), (busy) => {
    for (const one of buttons) one.disabled = busy;
    hint.textContent = busy ? "The cameras must stay put until this repair ends." : "Try it in the simulator. Each move starts from the camera's first place.";
  }, signal);
  return card("Move a camera", hint, camera, h("div", { class: "row moves" }, buttons));
}

// Steers a simulated arm by keys, by the buttons that show those keys, or by a gamepad.

import { h, isShortcut, stylesheet } from "../dom.js";
import { state, watch } from "../state.js";
import { gamepad } from "./gamepad.js";
import { sticks, VIEWER } from "./sticks.js";
import { stop } from "./stop.js";

stylesheet(import.meta.url);

// A key's direction, its sign, and the label of its button if it has one.
const KEYS = {
  Q: ["turn", 1, "↺ Turn"], W: ["away", 1, "↑ Away"], E: ["turn", -1, "↻ Turn"], R: ["up", 1, "⤒ Raise"],
  A: ["right", -1, "← Left"], S: ["away", -1, "↓ Nearer"], D: ["right", 1, "→ Right"], F: ["up", -1, "⤓ Lower"],
  L: ["roll", 1], J: ["roll", -1], I: ["pitch", 1], K: ["pitch", -1],
  Space: ["hold", 1, "Hold the dead-man"],
};
const ARROWS = { ArrowUp: "W", ArrowLeft: "A", ArrowDown: "S", ArrowRight: "D" };
const PAD_ANSWERS = { start: "recorder/start", accept: "recorder/save", reject: "recorder/discard" };
// A tap is a fine step, and a held key speeds up.
const [SLOWEST, SPEEDS_UP_MS] = [0.45, 700];

// Directions are those of the picture of the camera that `camera()` names.
export function steering(camera, signal) {
  const held = new Map();
  const keys = Object.keys(KEYS).filter((key) => key !== "Space" || state.scenario.deadman);
  const buttons = new Map(keys.filter((key) => KEYS[key][2]).map((key) => [key, holdButton(key)]));
  const readPad = gamepad(onPadPress);
  const heading = () => state.scenario?.views?.right_rad[camera()] ?? 0;
  const { send, grip } = sticks(read, heading, () => [...held.keys()].forEach(letGo), signal);
  const gripperLabel = h("span");
  const gripper = h("button", { type: "button", class: "gripper", onclick: grip }, h("kbd", {}, "G"), gripperLabel);
  const taken = h("p", { class: "note warn" }, "Another viewer is steering. It is your turn when they let go.");

  function read() {
    const values = readPad();
    for (const [key, since] of held) {
      const [direction, sign] = KEYS[key];
      values[direction] = (values[direction] || 0) + sign * Math.min(SLOWEST + (performance.now() - since) / SPEEDS_UP_MS, 1);
    }
    return values;
  }

  function hold(key) {
    held.set(key, performance.now());
    buttons.get(key)?.classList.add("held");
    send();
  }

  function letGo(key) {
    buttons.get(key)?.classList.remove("held");
    return held.delete(key);
  }

  function holdButton(key) {
    const up = () => letGo(key) && send();
    const handlers = { onpointerdown: () => hold(key), onpointerup: up, onpointercancel: up, onpointerleave: up };
    const attributes = { type: "button", tabindex: -1, "data-key": key, oncontextmenu: (event) => event.preventDefault() };
    return h("button", { ...attributes, ...handlers }, h("kbd", {}, key), h("span", {}, KEYS[key][2]));
  }

  function onPadPress(name) {
    if (name === "stop") stop();
    else if (name === "gripper") grip();
    else document.querySelector(`[data-answer="${PAD_ANSWERS[name]}"]:not([hidden])`)?.click();
  }

  const keyOf = ({ code }) => ARROWS[code] ?? code.replace("Key", "");
  addEventListener("keydown", (event) => {
    const key = keyOf(event);
    if (!isShortcut(event) || !(keys.includes(key) || key === "G")) return;
    event.preventDefault();
    if (!event.repeat) key === "G" ? grip() : hold(key);
  }, { signal });
  addEventListener("keyup", (event) => {
    // With the command key down, a Mac tells of no other key going up.
    const released = event.key === "Meta" ? [...held.keys()] : [keyOf(event)];
    if (!released.filter(letGo).length) return;
    event.preventDefault();
    send();
  }, { signal });
  watch(({ scenario }) => scenario?.gate?.closed, (closed) => (gripperLabel.textContent = closed ? "Open" : "Grip"), signal);
  watch(({ scenario }) => ![null, undefined, VIEWER].includes(scenario?.pilot), (other) => (taken.hidden = !other), signal);

  const help = "The green ring is under the fingers. Arrows work too; I J K L tilt. Gamepad: sticks move, RB grips, X starts, A saves, B discards.";
  return h("section", { class: "card steering", "aria-label": "Steering" },
    taken, h("div", { class: "pad" }, [...buttons.values()], gripper), h("small", {}, help));
}

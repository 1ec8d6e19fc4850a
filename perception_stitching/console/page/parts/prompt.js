// What the stack is waiting for, with the buttons that answer it.

import { button, h, isShortcut, stylesheet } from "./dom.js";
import { promptOf } from "./robot/situation.js";
import { call } from "./scenario.js";
import { state, watch } from "./state.js";

stylesheet(import.meta.url);

// Only the recorder's buttons have keys, since those move nothing.
const BUTTONS = {
  "gate/arm": { label: "Arm", leads: true },
  "recorder/start": { label: "Start", key: "B", leads: true },
  "recorder/save": { label: "Save", key: "Y", leads: true },
  "recorder/discard": { label: "Discard", key: "N" },
  undo: { label: "Undo the save", key: "U", service: "recorder/discard" },
  "policy/confirm": { label: "Start", leads: true },
  handBack: { label: "Hand back to the policy", leads: true, service: "policy/confirm" },
  "policy/success": { label: "Accept: it succeeded", tone: "ok" },
  "policy/failure": { label: "Reject: it failed", tone: "bad" },
  "policy/pause": { label: "Pause after this trial" },
  "policy/resume": { label: "Resume the trials", leads: true },
  "replay/confirm": { label: "Start", leads: true },
  "replay/point": { label: "Point to the grasp" },
  "replay/reject": { label: "Reject this replay", tone: "bad" },
  "gate/home": { label: "Home" },
  "gate/disarm": { label: "Disarm" },
};
const DOUBLE_CLICK_MS = 400;

// It belongs beside every button that may move the arm.
export function deadmanCaution(signal) {
  const element = h("p", { class: "note warn" },
    "This rig has no dead-man, so a press here can move the arm at once, and losing this page does not stop it. Keep its emergency stop in your hand.");
  watch(({ scenario }) => scenario?.has_gate && !scenario.simulated && !scenario.deadman, (applies) => (element.hidden = !applies), signal);
  return element;
}

export function prompt(signal) {
  const message = h("p", { class: "message", role: "status" });
  const [count, outcome] = ["count", "quiet"].map((name) => h("p", { class: name }));
  const buttons = Object.entries(BUTTONS).map(([name, { label, key, leads, tone, service }]) => {
    const attributes = { class: leads ? "primary" : tone, "data-answer": name, "aria-keyshortcuts": key };
    return button([label, key && h("kbd", { "aria-hidden": "true" }, key)], () => call(service ?? name), attributes);
  });
  const answers = h("fieldset", { class: "row" }, buttons);
  const element = h("section", { class: "card prompt", tabindex: -1, "aria-label": "What to do" },
    h("div", { class: "head" }, message, count), outcome, answers, deadmanCaution(signal));
  let settling;

  watch(({ scenario }) => scenario && promptOf(scenario), (now) => {
    if (!now) return;
    message.textContent = now.message;
    count.textContent = now.count;
    outcome.textContent = now.outcome;
    element.classList.toggle("succeeded", now.succeeded);
  }, signal);
  watch(({ scenario }) => scenario && promptOf(scenario).answers, (offered) => {
    const hadFocus = answers.contains(document.activeElement);
    const isReal = offered && !state.scenario.simulated;
    for (const one of buttons) one.hidden = !offered?.includes(one.dataset.answer);
    if (hadFocus && (isReal || !document.activeElement.checkVisibility())) element.focus();
    // The second half of a double click must not land on the button that has just appeared.
    answers.disabled = isReal;
    clearTimeout(settling);
    settling = setTimeout(() => (answers.disabled = false), DOUBLE_CLICK_MS);
  }, signal);
  addEventListener("keydown", (event) => {
    if (event.repeat || !isShortcut(event)) return;
    buttons.find((one) => !one.hidden && `Key${one.ariaKeyShortcuts}` === event.code)?.click();
  }, { signal });
  return element;
}

// The Stop button and its key. Unless the gate confirms a stop, the page says so until dismissed.

import { keepSocket, post } from "../api.js";
import { button, h, notify } from "../dom.js";
import { watch } from "../state.js";

const SECOND_WAY_MS = 250;
const PATIENCE_MS = 2000;
const NO_ARM = "This console has no arm to stop. A scenario that was started elsewhere has a console of its own.";

const answers = new EventTarget();
const why = h("span");
const send = keepSocket("scenario/stop", {}, { onmessage });
let presses = 0;

export const stopFailure = h("div", { class: "stop-failure row spread", role: "alert", hidden: true },
  h("p", {}, "The stop was NOT confirmed. Use the robot's emergency stop. ", why),
  button("Dismiss", () => (stopFailure.hidden = true)));

export const stopButton = h("button", { type: "button", class: "stop", onclick: stop, "aria-keyshortcuts": "Escape" },
  "Stop", h("kbd", { "aria-hidden": "true" }, "Esc"));

export async function stop() {
  if (stopButton.disabled) return notify(NO_ARM, "warn");
  const press = String(++presses);
  const isOpen = send(press);
  const timers = [];
  const error = await new Promise((resolve) => {
    const request = () => post("scenario/stop").then(() => resolve(null), (error) => resolve(error.message));
    answers.addEventListener(press, ({ detail }) => resolve(detail), { once: true });
    timers.push(setTimeout(request, isOpen ? SECOND_WAY_MS : 0));
    timers.push(setTimeout(resolve, PATIENCE_MS, "The console has not answered."));
  });
  timers.forEach(clearTimeout);
  why.textContent = error;
  stopFailure.hidden = !error;
  if (!error) notify("The gate has confirmed the stop.", "ok");
}

function onmessage({ data }) {
  const { press, error } = JSON.parse(data);
  answers.dispatchEvent(new CustomEvent(press, { detail: error }));
}

addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && stop(), { capture: true });
watch(({ scenario, connected }) => connected && !scenario?.has_gate, (nothingToStop) => {
  stopButton.disabled = nothingToStop;
  stopButton.title = nothingToStop ? NO_ARM : "";
});

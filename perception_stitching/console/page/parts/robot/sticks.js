// Sends a viewer's steering for as long as it lasts. Only a simulated arm listens.

import { keepSocket } from "../api.js";
import { state } from "../state.js";

const PERIOD_MS = 50;
const GRIPPER_MS = 2000;

export const VIEWER = Math.random().toString(36).slice(2);

// `read()` gives { right, away, up, turn, roll, pitch, hold }, and `heading()` the angle in the
// base frame of the picture's right. `letGo()` is called when all that is held must be forgotten.
export function sticks(read, heading, letGo, signal) {
  let gripping;
  let wasHeld = false;

  function send() {
    const { right = 0, away = 0, up = 0, turn = 0, roll = 0, pitch = 0, hold } = read();
    const [cos, sin] = [Math.cos(heading()), Math.sin(heading())];
    const axes = [right * cos - away * sin, right * sin + away * cos, up, roll, pitch, turn];
    // The gripper moves only under the dead-man, which is held until the gate has taken the order.
    if (gripping && (performance.now() > gripping.until || isClosed() !== gripping.wasClosed)) gripping = null;
    const buttons = [(hold || gripping || axes.some(Boolean)) && "deadman", gripping && "gripper"].filter(Boolean);
    if (!(buttons.length || wasHeld)) return;
    wasHeld = buttons.length > 0;
    tell(JSON.stringify({ axes: axes.map((one) => Math.max(-1, Math.min(one, 1))), buttons, clock_s: state.clock_s }));
  }

  function release() {
    gripping = null;
    letGo();
    send();
  }

  function grip() {
    gripping ??= { wasClosed: isClosed(), until: performance.now() + GRIPPER_MS };
    send();
  }

  if (signal.aborted) return {};
  const tell = keepSocket("scenario/steer", { viewer: VIEWER }, { onclose: release }, signal);
  const timer = setInterval(() => (state.connected ? send() : release()), PERIOD_MS);
  addEventListener("blur", release, { signal });
  document.addEventListener("visibilitychange", release, { signal });
  signal.addEventListener("abort", () => clearInterval(timer));
  return { send, grip };
}

const isClosed = () => Boolean(state.scenario?.gate?.closed);

// The console's state, as the server pushes it, and whether that is still live.

import { keepSocket } from "./api.js";

const SILENCE_MS = 1500;

const changes = new EventTarget();
export let state = null;

// Calls `render(pick(state))` as soon as there is a state, and again whenever that value changes.
export function watch(pick, render, signal) {
  let last = null;
  const look = () => {
    const value = pick(state);
    const text = JSON.stringify([value]);
    if (text === last) return;
    last = text;
    render(value);
  };
  if (signal?.aborted) return;
  changes.addEventListener("change", look, { signal });
  if (state) look();
}

export function connect() {
  let silence;
  const send = keepSocket("state", {}, { onmessage, onclose: lose });
  function onmessage({ data }) {
    send("next");
    clearTimeout(silence);
    silence = setTimeout(lose, SILENCE_MS);
    update(JSON.parse(data), true);
  }
}

const lose = () => update(state, false);

function update(values, connected) {
  document.body.dataset.connection = connected ? "live" : "lost";
  if (!values) return;
  state = { ...values, connected };
  changes.dispatchEvent(new Event("change"));
}

// Plays a stored episode, with all of its cameras in step.
//
// player("runs/demos", "episode_000003.h5", signal) is an element, which plays until `signal` aborts.
// With `plots`, it also shows the pose and the gripper. Its keys work while it has the focus, or
// anywhere within the element `keys`. The CSS variable --picture-height bounds the pictures.

import { get } from "./api.js";
import { fill, h, isShortcut, problem, select, stylesheet, svg } from "./dom.js";
import { frameSource } from "./player/frames.js";
import { Playhead } from "./player/playhead.js";
import { cameraView, motionPlots } from "./player/views.js";
import { lastUpTo } from "./plot.js";

stylesheet(import.meta.url);

const SPEEDS = [0.25, 0.5, 1, 2, 4];
const ICONS = { play: "M4 2l10 6-10 6z", pause: "M3 2h4v12H3zM9 2h4v12H9z", back: "M3 3h2v10H3zM13 3v10L6 8z", on: "M11 3h2v10h-2zM3 3v10l7-5z" };
const icon = (name) => svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
// The next episode plays as fast as the last.
let chosenSpeed = 1;

export function player(dataset, file, signal, options = {}) {
  const element = h("div", { class: "player", role: "group", "aria-label": "Player", tabindex: -1 });
  element.ariaBusy = "true";
  get("player/timeline", { dataset, file })
    .then((timeline) => signal.aborted || build(element, { dataset, file, id: timeline.id }, timeline, signal, options))
    .catch((error) => fill(element, problem(error.message)))
    .finally(() => (element.ariaBusy = null));
  return element;
}

function build(element, query, timeline, signal, { plots = false, autoplay = true, loop = true, keys = element }) {
  const { times_s } = timeline;
  const head = new Playhead(times_s, { show, changed, loop, signal });
  const jpegsAt = frameSource(query, times_s.length, signal);
  const views = timeline.cameras.map(cameraView);
  const charts = plots ? motionPlots(timeline, (time_s) => head.seek(lastUpTo(times_s, time_s))) : [];
  const control = (label, name, onclick) =>
    h("button", { type: "button", "aria-label": label, title: label, onclick }, icon(name));
  const toggle = control("Play", "play", () => head.toggle());
  const slider = h("input", { type: "range", max: head.last, value: 0, "aria-label": "Step" });
  slider.oninput = () => head.seek(slider.valueAsNumber);
  const speed = select(SPEEDS.map((one) => [one, `${one}×`]), { "aria-label": "Speed" });
  speed.onchange = () => setSpeed(Number(speed.value));
  const [clock, fault] = [h("span", { class: "clock" }), h("div", { hidden: true })];

  async function show(step) {
    const jpegs = await jpegsAt(step, head.playing);
    const draws = await Promise.all(views.map((view, index) => view.prepare(jpegs[index])));
    for (const draw of draws) draw();
    for (const chart of charts) chart.point(times_s[step]);
    clock.textContent = `${times_s[step].toFixed(2)} s · step ${step} of ${head.last}`;
    slider.value = head.step;
    element.dataset.step = step;
  }

  function changed(error) {
    toggle.ariaLabel = toggle.title = head.playing ? "Pause" : "Play";
    fill(toggle, icon(head.playing ? "pause" : "play"));
    fill(fault, error && problem(error.message)).hidden = !error;
  }

  function setSpeed(value) {
    speed.value = head.speed = chosenSpeed = value ?? chosenSpeed;
  }

  const by = (steps) => head.seek(head.step + steps);
  const faster = (places) => setSpeed(SPEEDS[SPEEDS.indexOf(head.speed) + places]);
  const actions = {
    " ": () => head.toggle(),
    ArrowLeft: (event) => by(event.shiftKey ? -10 : -1),
    ArrowRight: (event) => by(event.shiftKey ? 10 : 1),
    Home: () => head.seek(0),
    End: () => head.seek(head.last),
    "-": () => faster(-1),
    "+": () => faster(1),
    "=": () => faster(1),
  };
  keys.addEventListener("keydown", (event) => {
    if (!isShortcut(event) || !Object.hasOwn(actions, event.key)) return;
    if (event.key === " " && event.target.closest("button, summary")) return;
    event.preventDefault();
    actions[event.key](event);
  }, { signal });

  const [back, on] = [control("Step back", "back", () => by(-1)), control("Step on", "on", () => by(1))];
  fill(element,
    h("div", { class: "pictures" }, views),
    fault,
    h("div", { class: "transport" }, back, toggle, on, slider, clock, speed),
    plots && h("div", { class: "plots" }, charts));
  setSpeed();
  if (autoplay) head.play();
  else head.seek(0);
}

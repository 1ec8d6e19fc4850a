// Record: start, save, discard and undo, with the last episode playing beside.

import { get } from "../parts/api.js";
import { card, counted, empty, fill, h, problem, stylesheet } from "../parts/dom.js";
import { player } from "../parts/player.js";
import { prompt } from "../parts/prompt.js";
import { eachScenario, ending, link, title } from "../parts/robot/frame.js";
import { steering } from "../parts/robot/steering.js";
import { startForm } from "../parts/scenario.js";
import { successive } from "../parts/signals.js";
import { watch } from "../parts/state.js";
import { stream } from "../parts/stream.js";

stylesheet(import.meta.url);

export function show(root, { signal }) {
  eachScenario(root, (scenario, showing) => (scenario?.name === "record" ? view(scenario, showing) : start(scenario, showing)), signal);
}

const start = (scenario, signal) => [
  !scenario && ending(),
  card("Record demonstrations",
    h("p", { class: "quiet" }, "With the rig 'sim' you need no robot: you steer a simulated arm with the keyboard, a gamepad or your thumbs."),
    startForm("record", {}, signal)),
];

function view(scenario, signal) {
  const pictures = h("div", { class: "grid cameras" }, scenario.cameras.map((camera, at) => picture(camera.name, !at, scenario.steerable, signal)));
  watch((now) => now.scenario?.recorder?.phase, (phase) => (pictures.dataset.phase = phase), signal);
  const controls = scenario.steerable
    ? steering(() => pictures.querySelector(":checked").value, signal)
    : h("p", { class: "note info" }, scenario.simulated ? "This scenario has no teleop node, so nothing can steer." : "Steer with the rig's own device. A browser can stop a real arm, but never steers one.");
  return h("div", { class: "beside" },
    h("div", { class: "stack" }, prompt(signal), pictures, controls),
    h("div", { class: "stack" }, lastEpisode(signal), title(scenario, signal)));
}

function picture(name, isFirst, steerable, signal) {
  // Left with the focus, it would take the arrow keys.
  const choice = h("input", { type: "radio", name: "steer-by", value: name, checked: isFirst, onclick: (event) => event.detail && choice.blur() });
  const steerBy = steerable && h("label", { class: "row quiet" }, choice, h("small", {}, "Steer by this view"));
  return h("figure", {}, stream(`camera/${name}`, signal), h("figcaption", { class: "row spread" }, h("strong", {}, name), steerBy));
}

function lastEpisode(signal) {
  const element = h("section", { class: "card last" });
  const nextEpisode = successive(signal);
  watch(({ scenario }) => scenario?.recorder?.episodes, async () => {
    const own = nextEpisode();
    const content = await get("record/dataset").then((dataset) => played(dataset, own), (error) => problem(error.message));
    if (!own.aborted) fill(element, h("h2", {}, "Last episode"), content);
  }, signal);
  return element;
}

function played({ name, episodes, last, failed }, signal) {
  if (!last) return empty("None yet", "Each episode that you save plays here.");
  return [
    failed && h("p", { class: "note warn", role: "status" }, "The task was not done, so this episode is marked as failed. Training leaves it out."),
    player(name, last, signal, { autoplay: true, loop: true }),
    h("p", { class: "quiet" }, `The dataset '${name}' has ${counted(episodes, "episode")}.`),
    h("div", { class: "row" }, link("Browse them", "data", name), link("Train a policy", "train", name)),
  ];
}

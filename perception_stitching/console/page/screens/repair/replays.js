// The repairs by replays: replay, adapt or stitch, check, and swap.

import { get, post } from "../../parts/api.js";
import { badge, button, fill, h, problem } from "../../parts/dom.js";
import { job } from "../../parts/job.js";
import { prompt } from "../../parts/prompt.js";
import { state, watch } from "../../parts/state.js";
import { curves } from "../train/curves.js";
import { figure } from "./cheap.js";
import { region } from "./region.js";

const FITS = { adapt: "Adapt", stitch: "Train and stitch" };
const STEP_OF = { replaying: 0, replayed: 1, fitting: 1, checked: 2, swapping: 3 };
const GUIDE = { close: ["Close enough", "ok"], alike: ["Looks right", "info"], off: ["Not yet", "warn"], unsure: ["Cannot tell", ""] };
const VERDICTS = {
  ok: ["The check is ok", "ok"],
  doubtful: ["The check is doubtful", "warn"],
  bad: ["The check is bad", "bad"],
};

const steps = (way, now) => h("ol", { class: "steps" }, ["Replay", FITS[way], "Check", "Swap"].map((name, at) =>
  h("li", { "aria-current": at === now && "step" }, name)));

export function offer({ way }) {
  const details = h("div", { class: "stack" }, h("p", { class: "quiet" }, "Looking for the policy's demonstrations…"));
  get("repair/plan", { way }).then(({ policy, dataset, out, episodes }) => fill(details,
    h("p", {}, `The arm repeats ${episodes.length} demonstrations under the moved camera. `,
      state.scenario?.automatic ? "The simulator sets each scene. " : "Before each, a guide shows you where the objects belong. ",
      way === "adapt" ? "A new encoder is fitted on most of them, and checked on the rest."
        : "A second policy is trained on them, and its encoder is stitched in."),
    h("p", { class: "quiet" }, "An encoder is the part of a policy that reads one camera. The rest of the policy stays as it is."),
    facts({ Policy: policy, Demonstrations: dataset, Episodes: way === "adapt" ? episodes.toSorted((a, b) => a - b).join(", ") : "All", "New policy": out }),
    h("div", { class: "row" }, button(`Replay ${episodes.length} episodes`, () => post("repair/begin", { way }), { class: "primary" })),
  ), (error) => fill(details, problem(error.message)));
  return [steps(way, -1), details];
}

export function underWay({ way, names, signal }) {
  const pick = ({ repair }) => repair?.work;
  return [
    region(pick, (work, signal) => work && [way in FITS && steps(way, STEP_OF[work.stage]), STAGES[work.stage]({ ...work, names, signal })], signal),
    h("div", { class: "row" }, button("Give up this repair", () => post("repair/abandon")), h("small", {}, "What it has stored is kept.")),
  ];
}

const STAGES = { replaying, replayed, fitting, checked, swapping };

// A simulator sets each scene at once, so there the guide's outlines stay for the replay.
const isGuided = (scenario) => Boolean(scenario?.guide) && scenario.replay.phase === (scenario.automatic ? "running" : "waiting");

function replaying({ names, signal }) {
  const unmoved = state.scenario.cameras.map(({ name }) => name).find((name) => !names.includes(name));
  const guide = ([guided, camera], signal) => (guided ? figure("guide", "Where the objects belong", signal) : figure(`camera/${camera}`, camera, signal));
  const pictures = h("div", { class: "grid" },
    unmoved && region(({ scenario }) => [isGuided(scenario), scenario?.guide?.camera ?? unmoved], guide, signal),
    names.map((name) => figure(`camera/${name}`, `${name}, the new view`, signal)));
  const none = h("p", { class: "note info" }, "Every camera has moved, so there is no guide. The arm can point to each grasp.");
  return [prompt(signal), unmoved ? advice(signal) : none, pictures];
}

function advice(signal) {
  const line = h("p", { class: "advice" });
  watch(({ scenario }) => isGuided(scenario) && [scenario.guide.verdict, scenario.guide.message], (now) => {
    const [verdict, message] = now || [];
    fill(line, verdict && [badge(...GUIDE[verdict]), " ", verdict === "close" ? "Everything is within a centimetre" : message]);
  }, signal);
  return line;
}

function fitting({ job: id, signal }) {
  const plots = curves();
  return job(id, signal, (element, { curve }) => fill(element, curve && plots.draw(curve)));
}

function replayed({ way, job: id, signal }) {
  const counts = ({ scenario }) => [scenario?.replay?.successes, scenario?.replay?.planned];
  return [id && job(id, signal), region(counts, ([good, planned]) => {
    const lacking = !planned || good < planned;
    return [
      h("p", { class: `note ${lacking ? "warn" : "ok"}` }, planned ? `${good} of ${planned} replays are good.` : "The replays were cancelled."),
      h("div", { class: "row" },
        button(`${FITS[way]}, then check`, () => post("repair/fit"), { class: !lacking && "primary" }),
        lacking && button("Replay what is missing", () => post("repair/replay", { more: false }), { class: "primary" })),
    ];
  }, signal)];
}

// A reason's further sentences name commands, for which there are buttons here.
const finding = (reason) => reason.replace(/\. .*/, ".");

function checked({ way, check, out, signal }) {
  const [title, tone] = VERDICTS[check.verdict];
  const isOk = check.verdict === "ok";
  return [
    h("div", { class: `note ${tone}` }, h("h3", {}, title),
      isOk ? `${out} acts as the demonstrations did. That is no promise, so watch the first trials.` : check.reasons.map((why) => h("p", {}, finding(why)))),
    facts({
      "Motion error": Number.isFinite(check.motion_error)
        ? `${check.motion_error.toFixed(2)} (0 is exact, and 1 is no better than a constant motion)` : "Not finite",
      "Wrong gripper commands": `${Math.round(100 * check.gripper_error)}%`,
      "Episodes held out": String(check.held_out_episodes),
    }),
    h("div", { class: "row" },
      !isOk && way === "adapt" && button("Replay 10 more", () => post("repair/replay", { more: true }), { class: "primary" }),
      button(isOk ? "Swap it in" : "Swap it in anyway", () => post("repair/swap"), { class: isOk ? "primary" : tone }),
      startsAtOnce(signal)),
  ];
}

// The replays leave the gate armed, and a simulator waits for nobody's Start.
function startsAtOnce(signal) {
  const element = h("small", {}, "The robot is still armed, so the new policy's trials start at once.");
  watch(({ scenario }) => scenario?.automatic && ["holding", "driving"].includes(scenario.gate?.mode), (applies) => (element.hidden = !applies), signal);
  return element;
}

function swapping({ out, signal }) {
  return region(({ scenario }) => scenario?.measurements?.policy?.swap_error, (error) =>
    error ? problem(`The old policy stays: ${error}`) : [h("p", { role: "status" }, `Loading ${out}…`), h("progress", { "aria-label": "Loading" })], signal);
}

const facts = (values) => h("dl", {}, Object.entries(values).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

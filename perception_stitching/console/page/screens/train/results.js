// The lower part of a job's card: its curves while it trains, and what came of it.

import { counted, fill, h } from "../../parts/dom.js";
import { rateBar, rateWords } from "../../parts/rate.js";
import { curves } from "./curves.js";

export function showResults(element, job) {
  if (job.about.screen !== "train") return;
  const text = JSON.stringify([job.status, job.results.length, job.curve]);
  if (element.shown === text) return;
  element.shown = text;
  if (job.about.scored) return fill(element, job.results.map((result, index) => score(job.steps[index], result)));
  if (job.status === "done") return fill(element, h("p", {}, outcome(job.about.policy, job.results.at(-1))));
  const kept = job.status === "cancelled" && h("p", { class: "quiet" }, "No policy was written. Resume goes on from the last checkpoint.");
  fill(element, kept, job.curve && (element.curves ??= curves()).draw(job.curve));
}

function outcome(name, { episodes, held_out_episodes, resumed_at_step, camera_moves }) {
  const resumed = resumed_at_step ? ` It went on from step ${resumed_at_step}.` : "";
  const moved = camera_moves.length ? " A camera moved within the dataset, so it has learnt from each view, with fewer episodes of each." : "";
  const tested = held_out_episodes ? `, was validated on ${held_out_episodes} more` : "";
  return `'${name}' has learnt from ${counted(episodes, "episode")}${tested}, and is ready to deploy below.${resumed}${moved}`;
}

function score(title, { successes, episodes, success_rate, interval }) {
  return h("div", { class: "score" },
    h("span", {}, title), h("b", {}, `${successes} of ${episodes}`), rateBar(success_rate, interval), rateWords(success_rate, interval));
}

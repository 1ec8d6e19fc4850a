// The Compare screen: all trials in the folder, by policy and repair, as they are recorded.

import { get } from "../parts/api.js";
import { address, empty, fill, h, problem, stylesheet } from "../parts/dom.js";
import { poll } from "../parts/signals.js";
import { trialTable } from "./compare/table.js";
import { trialViewer } from "./compare/viewer.js";

stylesheet(import.meta.url);

const LOOK_MS = 1500;

export async function show(root, { signal }) {
  const viewer = trialViewer(signal);
  const table = trialTable(viewer.show, () => viewer.scrollIntoView({ block: "nearest", behavior: "smooth" }));
  const help = h("small", {}, "The dot is the success rate, and the bar its 95% interval. Where two bars overlap much, the difference may be chance: run more trials. "
    + "A trial that you stopped is a failure. One that a fault cut short, or that nobody judged, is not counted. Trials after a camera was put back are in the row 'as trained'.");
  const results = h("div", { class: "beside", hidden: true }, h("section", { class: "card" }, table, help), viewer);
  const deploy = h("a", { class: "button primary", href: address("train") }, "Choose a policy to deploy");
  const nothing = empty("No trials yet", h("p", {}, "Deploy a policy, and each of its trials appears here, with its video."), deploy);
  nothing.hidden = true;
  const notes = h("div", { class: "stack notes" }, h("p", { class: "quiet" }, "Reading the trials…"));
  fill(root, h("h1", {}, "Compare"), notes, nothing, results);

  let last = "";
  await poll(LOOK_MS, async () => {
    const answer = await get("compare/trials").catch((error) => ({ error: error.message }));
    if (signal.aborted) return;
    if (last !== (last = JSON.stringify(answer))) {
      fill(notes, answer.error ? problem(answer.error) : Object.entries(answer.unread).map(unreadNote));
      if (answer.rows) {
        [results.hidden, nothing.hidden] = [!answer.rows.length, answer.rows.length > 0];
        table.list(answer.rows);
      }
    }
  }, signal);
}

const unreadNote = ([dataset, count]) =>
  h("p", { class: "note warn" }, `${count} of the files in ${dataset} cannot be read, and are missing from its counts. `,
    h("a", { href: address("data", dataset) }, "Open it in Data"));

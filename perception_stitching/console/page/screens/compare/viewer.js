// Plays the trials of one row of the table. Each has a mark for its outcome.

import { address, fill, h } from "../../parts/dom.js";
import { player } from "../../parts/player.js";
import { successive } from "../../parts/signals.js";
import { repairBadge } from "./table.js";

function outcomeOf({ success, assisted, not_counted }) {
  if (not_counted) return ["warn", "–", `not counted: ${not_counted}`];
  if (assisted) return ["warn", "A", "assisted, so no success of the policy"];
  return success ? ["ok", "✓", "success"] : ["bad", "✕", "failure"];
}

// `element.show(row, key)` goes on with the trial that is playing, if the key is the same.
export function trialViewer(signal) {
  const [head, stage, caption] = [h("div", { class: "row" }), h("div"), h("p", { class: "row spread" })];
  const marks = h("div", { class: "marks", role: "radiogroup", "aria-label": "Trials" });
  const element = h("section", { class: "card viewer" }, head, marks, caption, stage);
  const nextTrial = successive(signal);
  let [rowKey, file] = [null, null];

  function play(dataset, trial, index) {
    fill(caption, h("span", {}, `Trial ${index + 1}: ${outcomeOf(trial)[2]}`),
      h("a", { href: address("data", dataset, trial.file) }, "Open in Data"));
    if (file === trial.file) return;
    file = trial.file;
    fill(stage, player(dataset, file, nextTrial(), { plots: false, autoplay: true, loop: true }));
  }

  element.show = (row, key) => {
    if (key !== rowKey) [rowKey, file] = [key, null];
    if (!row) return nextTrial();
    const focused = marks.contains(document.activeElement);
    const current = Math.max(row.outcomes.findIndex((trial) => trial.file === file), 0);
    fill(head, h("h2", {}, row.policy), repairBadge(row));
    fill(marks, row.outcomes.map((trial, index) => {
      const [tone, sign, words] = outcomeOf(trial);
      const name = `Trial ${index + 1}: ${words}`;
      const onchange = () => play(row.dataset, trial, index);
      const radio = h("input", { type: "radio", name: "trial", checked: index === current, "aria-label": name, onchange });
      return h("label", { class: tone, title: name }, radio, sign);
    }));
    if (focused) marks.querySelector(":checked").focus();
    play(row.dataset, row.outcomes[current], current);
  };
  return element;
}

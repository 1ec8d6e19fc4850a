// The table of trials: a row for each policy, repair, set of cameras and dataset.

import { badge, fill, h } from "../../parts/dom.js";
import { rateBar, rateWords } from "../../parts/rate.js";

// In the order of the story: before the move, after it, each repair, and the control.
const TONES = { "as trained": "info", "not repaired": "bad", "restored view": "ok", adapted: "ok", stitched: "ok", "blind control": "" };
const firstRepair = (row) => row.repair?.split(" + ")[0];
const rank = (row) => (row.repair ? Object.keys(TONES).indexOf(firstRepair(row)) : 9);
const keyOf = (row) => JSON.stringify([row.dataset, row.policy_id, row.blind_slot, row.slots]);

export const repairBadge = (row) => badge(row.repair ?? "repair not recorded", TONES[firstRepair(row)]);

// `show(row, key)` gets the chosen row whenever it changes. `reveal` follows a click.
export function trialTable(show, reveal) {
  const body = h("tbody");
  const heads = ["Policy and repair", "Successes", "Success rate", "Not counted"];
  const table = h("table", {}, h("thead", {}, h("tr", {}, heads.map((text) => h("th", { scope: "col" }, text)))), body);
  const lines = new Map();
  let chosen = null;

  function choose(key) {
    chosen = key;
    const line = lines.get(key);
    if (line) line.radio.checked = true;
    show(line?.row, key);
  }

  // Rows keep their elements, so that the keyboard's focus stays while trials come in.
  table.list = (rows) => {
    const sorted = rows.toSorted((a, b) => a.task.localeCompare(b.task) || rank(a) - rank(b));
    const keys = sorted.map(keyOf);
    for (const [key, line] of lines) if (!keys.includes(key) && lines.delete(key)) line.remove();
    keys.forEach((key, index) => {
      if (!lines.has(key)) {
        lines.set(key, tableRow(() => choose(key), reveal));
        body.insertBefore(lines.get(key), body.children[index] ?? null);
      }
      lines.get(key).update(sorted[index]);
    });
    choose(lines.has(chosen) ? chosen : keys[0]);
  };
  return table;
}

function tableRow(choose, reveal) {
  const radio = h("input", { type: "radio", name: "row", onchange: choose });
  const [who, count, rate, faults] = [h("div"), h("td", { class: "count" }), h("td", { class: "rate" }), h("td", { class: "faults" })];
  const line = h("tr", { onclick: (event) => event.target !== radio && (choose(), reveal()) },
    h("th", { scope: "row" }, h("div", { class: "who" }, radio, who)), count, rate, faults);
  line.radio = radio;
  line.update = (row) => {
    line.row = row;
    radio.ariaLabel = `Watch ${row.policy}, ${row.repair ?? "repair not recorded"}, in ${row.dataset}`;
    const cameras = row.cameras.map((name, index) => (index + 1 === row.blind_slot ? `${name} (blind)` : name));
    fill(who, h("div", { class: "row" }, h("b", { title: row.policy_id }, row.policy), repairBadge(row)),
      h("small", {}, cameras.join(", ")), h("small", {}, `${row.task}, in ${row.dataset}`));
    fill(count, `${row.successes} of ${row.trials}`, row.assisted > 0 && h("div", {}, h("small", {}, `${row.assisted} assisted`)));
    const figures = [row.success_rate, row.interval];
    fill(rate, row.trials ? [rateBar(...figures, TONES[firstRepair(row)] ?? ""), rateWords(...figures)] : h("small", {}, "No trial counts yet"));
    fill(faults, Object.entries(row.not_counted).map(([why, number]) => h("small", {}, `${number} × ${why}`)));
  };
  return line;
}

// One dataset: its totals, its filters, its list, and the episode that is chosen.

import { address, counted, empty, fill, h, isShortcut, problem } from "../../parts/dom.js";
import { episodeDetail } from "./detail.js";
import { bareName, followEpisodes, isAside } from "./episodes.js";
import { duration, FILTERS } from "./flags.js";
import { episodeList } from "./list.js";

export function browser(dataset, first, { overview, body, signal }) {
  let [rows, listed, filter, chosen] = [[], [], FILTERS[0], first];
  const lookAgain = followEpisodes(dataset, { first: () => chosen, changed, failed, signal });
  const [list, detail] = [episodeList(choose, signal), episodeDetail(dataset, lookAgain, signal)];
  const chips = FILTERS.map((one) => h("button", { type: "button", class: one.tone, onclick: () => narrow(one) }));
  const [totals, checking, fault] = [h("span", { class: "quiet" }), h("small"), h("div", { hidden: true })];
  const next = h("a", { class: "button primary", hidden: true });
  const none = h("div", { hidden: true });
  const filters = h("div", { class: "filters", role: "group", "aria-label": "Show" }, chips);
  const panes = h("div", { class: "panes", hidden: true }, h("section", { class: "card" }, filters, list, checking), detail, none);
  fill(overview, totals, next);
  fill(body, fault, panes);

  function changed(newRows) {
    rows = newRows;
    [fault.hidden, panes.hidden] = [true, false];
    // An episode that was set aside or brought back stays on show, so that one can undo that.
    const same = rows.filter((row) => bareName(row.file) === bareName(chosen ?? ""));
    choose((same.find((row) => row.file === chosen) ?? same[0] ?? rows.find(filter.test))?.file);
  }

  function failed(error) {
    fill(fault, problem(error.message)).hidden = false;
  }

  function narrow(newFilter) {
    filter = newFilter;
    const passing = rows.filter(filter.test);
    choose((passing.find((row) => row.file === chosen) ?? passing[0])?.file);
    list.reveal();
  }

  function choose(file) {
    const [row, moved] = [rows.find((one) => one.file === file), file !== chosen];
    chosen = file;
    if (moved && row && !row.flags) lookAgain();
    listed = rows.filter((one) => one === row || filter.test(one));
    list.show(listed, chosen);
    detail.show(row);
    fill(none, !row && nothingToShow(filter, rows)).hidden = Boolean(row);
    showCounts();
    if (moved) history.replaceState(null, "", address("data", dataset, ...(file ? [file] : [])));
  }

  function showCounts() {
    FILTERS.forEach((one, index) => {
      const count = rows.filter(one.test).length;
      chips[index].textContent = `${one.title} ${count.toLocaleString("en")}`;
      Object.assign(chips[index], { ariaPressed: one === filter, hidden: index > 0 && !count && one !== filter });
    });
    const kept = rows.filter((row) => !isAside(row));
    const checked = rows.filter((row) => row.checked).length;
    fill(checking, checked < rows.length
      ? `Checking files and pictures: ${checked.toLocaleString("en")} of ${rows.length.toLocaleString("en")}`
      : "Every file and picture has been checked.");
    fill(totals, totalsOf(kept));
    const trials = kept.some((row) => row.policy);
    Object.assign(next, { href: trials ? address("compare") : address("train", dataset), hidden: !kept.length });
    fill(next, trials ? "Compare trials" : "Train on this");
  }

  document.addEventListener("keydown", (event) => {
    const page = event.target === list ? { PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity } : {};
    const by = { ArrowUp: -1, ArrowDown: 1, ...page }[event.key];
    if (!by || !isShortcut(event) || !listed.length) return;
    event.preventDefault();
    const at = listed.findIndex((row) => row.file === chosen) + by;
    choose(listed[Math.min(Math.max(at, 0), listed.length - 1)].file);
  }, { signal });
}

function totalsOf(rows) {
  const parts = [counted(rows.length, "episode")];
  if (rows.length && rows.every((row) => row.flags)) {
    parts.push(duration(rows.reduce((sum, row) => sum + (row.seconds ?? 0), 0)));
    const leftOut = rows.filter((row) => row.learnt === false).length;
    if (leftOut && !rows.some((row) => row.policy)) parts.push(`training leaves out ${leftOut}`);
  }
  const damaged = rows.filter((row) => row.flags?.damaged).length;
  if (damaged) parts.push(`${damaged} damaged`);
  return parts.join(" · ");
}

function nothingToShow(filter, rows) {
  if (filter !== FILTERS[0]) return empty("No episode matches this filter");
  return empty(
    rows.length ? "Every episode is set aside" : "No episodes here yet",
    rows.length > 0 && h("p", {}, "Choose “Set aside” to bring some back."),
    h("a", { class: "button primary", href: address("record") }, "Record a demonstration"),
  );
}

// Data: choose a dataset, and then play, label and set aside its episodes.

import { stored } from "../parts/api.js";
import { address, empty, fill, h, stylesheet } from "../parts/dom.js";
import { poll, successive } from "../parts/signals.js";
import { browser } from "./data/browser.js";

stylesheet(import.meta.url);

const datasetNames = async () => (await stored("dataset")).map((item) => item.name);

export async function show(root, { args: [asked, file], signal }) {
  let names = await datasetNames();
  if (!asked && !names.length) {
    fill(root, h("h1", {}, "Data"), nothingYet());
    await poll(2000, async () => (names = await datasetNames().catch(() => [])).length > 0, signal);
  }
  if (signal.aborted) return;

  const chooser = h("select", { "aria-label": "Dataset", onchange: () => open(chooser.value) });
  const [overview, body] = [h("div", { class: "overview" }), h("div", { class: "stack" })];
  const nextDataset = successive(signal);

  function offer(chosen) {
    const all = [...new Set([...names, chosen])].sort();
    if (all.join("\0") !== [...chooser.options].map((option) => option.value).join("\0"))
      fill(chooser, all.map((name) => h("option", { value: name }, name === "." ? "This folder" : name)));
    chooser.value = chosen;
  }

  function open(dataset, first) {
    offer(dataset);
    history.replaceState(null, "", address("data", dataset, ...(first ? [first] : [])));
    browser(dataset, first, { overview, body, signal: nextDataset() });
  }

  chooser.onfocus = async () => {
    names = await datasetNames().catch(() => names);
    offer(chooser.value);
  };
  fill(root, h("div", { class: "top" }, h("h1", {}, "Data"), chooser, overview), body);
  open(asked || names[0], file);
}

const nothingYet = () =>
  empty(
    "No episodes in this folder yet",
    h("p", {}, "Each demonstration, replay and trial appears here as soon as it is saved."),
    h("a", { class: "button primary", href: address("record") }, "Record a demonstration"),
    h("small", {}, "Have recordings from another tool? Run ", h("code", {}, "pes import"), " in a terminal."),
  );

// The Train screen: from a dataset to a policy with one button, and the policies so far.

import { get, stored } from "../parts/api.js";
import { address, button, empty, fill, h, notify, stylesheet } from "../parts/dom.js";
import { hasEnded, jobs } from "../parts/job.js";
import { endScenario } from "../parts/scenario.js";
import { watch } from "../parts/state.js";
import { trainingForm } from "./train/form.js";
import { policyList } from "./train/policies.js";
import { showResults } from "./train/results.js";

stylesheet(import.meta.url);

export function show(root, { args, signal }) {
  const [form, policies] = [trainingForm(args[0]), policyList(signal)];
  const record = h("a", { class: "button primary", href: address("record") }, "Record demonstrations");
  const nothing = empty("Nothing to train on yet", h("p", {}, "A policy learns from demonstrations, and this folder has none."), record);
  form.hidden = nothing.hidden = true;
  // A repair's job outlasts its scenario, and holds up the queue.
  const ours = (job) => job.about.screen === "train" || !hasEnded(job);
  fill(root, h("h1", {}, "Train"), nothing, form, sharingNote(signal), jobs(ours, signal, showResults), policies);

  async function refresh() {
    const [datasets, made] = await Promise.all([stored("dataset"), get("train/policies")]);
    [form.hidden, nothing.hidden] = [!datasets.length, datasets.length > 0];
    policies.list(made);
    await form.offer(datasets.map(({ name }) => name));
  }

  // Jobs take names and make things, whichever viewer started them.
  const made = (state) => state.jobs.map((job) => [job.id, hasEnded(job)]);
  watch(made, () => refresh().catch((error) => notify(error.message, "bad")), signal);
}

// A simulator that was left running can take most of a small machine.
function sharingNote(signal) {
  const end = button("End the simulation", endScenario);
  const note = h("p", { class: "note info row spread", hidden: true },
    h("span", {}, "The running simulation gets the processor first. Without it, this goes faster."), end);
  const sharing = ({ jobs, scenario }) => Boolean(scenario?.simulated && scenario.own && !jobs.every(hasEnded));
  watch(sharing, (shared) => (note.hidden = !shared), signal);
  return note;
}

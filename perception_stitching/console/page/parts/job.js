// Shows the console's jobs as they run: their steps, progress and errors, and a way to cancel.

import { post } from "./api.js";
import { badge, button, fill, h, problem, stylesheet } from "./dom.js";
import { watch } from "./state.js";

stylesheet(import.meta.url);

const STATUSES = {
  waiting: ["Waiting its turn", ""],
  running: ["Running", "info"],
  cancelling: ["Cancelling", "warn"],
  done: ["Done", "ok"],
  failed: ["Failed", "bad"],
  cancelled: ["Cancelled", "warn"],
};

export const hasEnded = (job) => ["done", "failed", "cancelled"].includes(job.status);

// A card for each job that `wanted(job)` picks, newest first. `details` is as for `job`.
export function jobs(wanted, signal, details) {
  const list = h("div", { class: "stack jobs" });
  const shown = new Map();
  const render = (ids) => {
    for (const [id, card] of shown) if (!ids.includes(id)) card.remove();
    for (const id of ids.filter((id) => !shown.get(id)?.parentNode)) {
      list.prepend(shown.set(id, job(id, signal, details)).get(id));
    }
  };
  watch((state) => state.jobs.filter(wanted).map(({ id }) => id), render, signal);
  return list;
}

// One job's card. `details(element, job)` may fill its lower part, at each change of the job.
export function job(id, signal, details = () => {}) {
  const [title, status, steps, words] = [h("h2"), h("span", { role: "status" }), h("ol"), h("small")];
  const [bar, error, more] = [h("progress", { "aria-label": "Progress" }), h("div"), h("div", { class: "stack" })];
  const cancel = button("Cancel", () => post(`jobs/${id}/cancel`));
  const dismiss = button("Dismiss", () => post(`jobs/${id}/dismiss`));
  const resume = button("", () => post(`jobs/${id}/resume`));
  const row = (...children) => h("div", { class: "row" }, children);
  const head = h("div", { class: "row spread" }, row(title, status), row(cancel, resume, dismiss));
  const going = h("div", {}, bar, words);
  const card = h("section", { class: "card job" }, head, steps, going, error, more);

  function render(job) {
    card.hidden = !job;
    if (!job) return;
    title.textContent = job.title;
    if (card.dataset.status !== job.status) fill(status, badge(...STATUSES[job.status]));
    card.dataset.status = job.status;
    const focused = document.activeElement === cancel;
    [cancel.hidden, dismiss.hidden] = [hasEnded(job), !hasEnded(job)];
    resume.textContent = { cancelled: "Resume", failed: "Try again" }[job.status] ?? "";
    resume.hidden = !resume.textContent;
    if (focused && cancel.hidden) (resume.hidden ? dismiss : resume).focus();
    fill(steps, job.steps.length > 1 && job.steps.map((name, index) => step(name, index, job)));
    going.hidden = job.status !== "running";
    if (job.progress?.total) bar.value = job.progress.done / job.progress.total;
    else bar.removeAttribute("value");
    words.textContent = job.progress ? describe(job.progress) : "Getting ready…";
    if (error.textContent !== (job.error ?? "")) fill(error, job.error && problem(job.error));
    details(more, job);
  }

  watch((state) => state.jobs.find((job) => job.id === id), render, signal);
  return card;
}

function step(name, index, { results, status }) {
  const now = index === results.length && status === "running";
  return h("li", { class: index < results.length && "finished", "aria-current": now && "step" }, name);
}

function describe({ stage, done, total, left_s }) {
  const count = `${stage}: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}`;
  if (left_s === null || done === total) return count;
  return `${count}, about ${duration(left_s)} left`;
}

function duration(seconds) {
  if (seconds < 58) return `${Math.max(5, 5 * Math.round(seconds / 5))} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

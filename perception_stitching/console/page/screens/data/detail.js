// The chosen episode: what is known of it, its player, and the buttons that change it.

import { post } from "../../parts/api.js";
import { button, counted, fill, h, isShortcut, notify } from "../../parts/dom.js";
import { player } from "../../parts/player.js";
import { successive } from "../../parts/signals.js";
import { isAside, titleOf } from "./episodes.js";
import { duration, FLAGS } from "./flags.js";

const LABELS = [
  { label: "success", title: "Success", key: "s", tone: "ok" },
  { label: "failure", title: "Failure", key: "f", tone: "bad" },
  { label: "unlabelled", title: "Unlabelled", key: "u", tone: "" },
];
const KEYS = [
  ["↑ ↓", "episode"], ["Space", "play"], ["← →", "step"], ["− +", "speed"], ["S F U", "label"], ["A", "set aside"],
];

export function episodeDetail(dataset, lookAgain, signal) {
  const nextEpisode = successive(signal);
  let [row, playing] = [null, null];
  let [acting, warned] = [Promise.resolve(), { about: null, warnings: [] }];

  // The request names the episode that was on show, so the server refuses it if that has changed.
  function act(path, more) {
    const { file, id = null } = row;
    const done = acting.then(() => post(path, { dataset, file, id, ...more })).then(({ warnings }) => {
      warned = { about: titleOf({ file }), warnings };
      if (row && titleOf(row) === warned.about) showNotes();
      else for (const warning of warnings) notify(warning, "warn");
    });
    acting = done.catch(() => {});
    return done.finally(lookAgain);
  }

  const labels = LABELS.map(({ label, title, key, tone }) =>
    button(title, () => act("data/relabel", { label }), { class: tone, "aria-keyshortcuts": key }));
  const move = button("Set aside", () => act(isAside(row) ? "data/bring-back" : "data/set-aside"), {
    "aria-keyshortcuts": "a",
  });
  const [title, facts, notes, stage] = [h("h2"), h("small"), h("div", { class: "notes" }), h("div")];
  const element = h("section", { class: "card detail", "aria-label": "Episode" },
    h("div", { class: "row spread" },
      h("div", { class: "about" }, title, facts),
      h("div", { class: "row" }, h("div", { class: "labels", role: "group", "aria-label": "Label" }, labels), move)),
    notes,
    stage,
    h("p", { class: "keys" }, KEYS.map(([keys, what]) => h("span", {}, keys.split(" ").map((key) => h("kbd", {}, key)), what))));

  document.addEventListener("keydown", (event) => {
    if (!row || !isShortcut(event) || event.repeat) return;
    [...labels, move].find((one) => one.ariaKeyShortcuts === event.key.toLowerCase())?.click();
  }, { signal });

  function showNotes() {
    const note = (tone, ...text) => h("p", { class: `note ${tone}` }, text);
    const { damaged, ...others } = row.flags ?? {};
    const advice = isAside(row) ? "" : " Set it aside before you train.";
    fill(notes,
      isAside(row) && note("info", "This episode is set aside, so nothing learns from it. Its file is kept."),
      warned.about === titleOf(row) && warned.warnings.map((warning) => note("warn", warning)),
      damaged && note("bad", h("b", {}, `This episode cannot be used.${advice}`), h("small", {}, damaged)),
      warned.about === titleOf(row) && (isAside(row) || row.label === "failure") && row.replay_error_m === null &&
        !row.policy && h("small", {}, "If it has been replayed, do the same to its replays, which are separate episodes."),
      Object.entries(others).map(([name, text]) => note(FLAGS[name].tone, text)));
  }

  function showPlayer() {
    const wanted = row?.steps ? `${row.file} ${row.id}` : null;
    if (wanted === playing) return;
    playing = wanted;
    const until = nextEpisode();
    fill(stage, wanted && player(dataset, row.file, until, { plots: true, keys: document }));
  }

  element.show = (newRow) => {
    if (newRow === row) return;
    // A button that is still busy with the last episode must work for this one.
    if (newRow?.file !== row?.file) for (const one of [...labels, move]) one.ariaBusy = null;
    row = newRow;
    element.hidden = !row;
    showPlayer();
    if (!row) return;
    fill(title, titleOf(row));
    fill(facts, factsOf(row));
    labels.forEach((one, index) => {
      one.ariaPressed = row.label === LABELS[index].label;
      one.disabled = !row.steps;
      one.title = row.flags && !row.steps ? "A file that cannot be read has no label." : "";
    });
    fill(move, isAside(row) ? "Bring back" : "Set aside").disabled = !row.flags;
    showNotes();
  };
  return element;
}

function factsOf(row) {
  if (!row.steps) return row.flags ? row.file : "Reading…";
  return [
    row.task,
    `${counted(row.steps, "step")} in ${duration(row.seconds)}`,
    row.policy && `trial of ${row.policy}`,
    row.replay_error_m !== null && `replay, up to ${(1000 * row.replay_error_m).toFixed(1)} mm off`,
    `id ${row.id}`,
  ].filter(Boolean).join(" · ");
}

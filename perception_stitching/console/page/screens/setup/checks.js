// The findings of `pes doctor`, worst first, each with what to do.

import { badge, card, counted, fill, h } from "../../parts/dom.js";

const TONES = { fault: "bad", warning: "warn", ok: "ok" };

// A topic or a key keeps its spelling.
const capital = (text) => text.replace(/^[a-z](?=[a-z]*(,? |$))/, (first) => first.toUpperCase());
const sentence = (text) => `${capital(text).replace(/\.$/, "")}.`.split("`").map((part, at) => (at % 2 ? h("code", {}, part) : part));

export function checks() {
  const [counts, age] = [h("span", { class: "row" }), h("small")];
  const [list, passed, summary] = [h("ul", { class: "findings" }), h("ul", { class: "findings" }), h("summary")];
  const folded = h("details", { open: innerWidth > 1000 }, summary, passed);
  const element = card(null, h("div", { class: "row spread" }, h("h2", {}, "Checks"), counts), age, list, folded);
  element.classList.add("checks");
  let shown;
  element.update = ({ checkup: { findings, age_s, paused } }) => {
    const checked = age_s === null ? "Listening to the cameras and the arm…" : `Checked ${age_s < 2 ? "just now" : `${age_s} s ago`}, and again every few seconds.`;
    age.textContent = paused ? "Paused while the arm is driven." : checked;
    if (shown === (shown = JSON.stringify([findings, age_s === null]))) return;
    const of = (level) => findings.filter((finding) => finding.level === level);
    const found = ["fault", "warning"].filter((level) => of(level).length);
    fill(counts, found.map((level) => badge(counted(of(level).length, level), TONES[level])), !found.length && age_s !== null && badge("All is well", "ok"));
    fill(list, found.flatMap(of).map(row)).hidden = !found.length;
    folded.hidden = !fill(passed, of("ok").map(row)).firstChild;
    summary.textContent = `${counted(of("ok").length, "check")} passed`;
  };
  return element;
}

function row({ level, subject, message, fix }) {
  return h(
    "li",
    { class: TONES[level] },
    h("span", { class: "sign", role: "img", "aria-label": level }, { fault: "✕", warning: "!", ok: "✓" }[level]),
    h("div", {}, h("b", {}, capital(subject)), h("p", { class: "quiet" }, sentence(message)), fix && h("p", {}, sentence(fix))),
  );
}

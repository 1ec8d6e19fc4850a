// The words for an episode's label and flags, and the filters that they give.

import { badge } from "../../parts/dom.js";
import { isAside } from "./episodes.js";

export const FLAGS = {
  damaged: { title: "Damaged", tone: "bad" },
  failed: { title: "Failed", tone: "bad" },
  assisted: { title: "Assisted", tone: "info" },
  gaps: { title: "Gaps", tone: "warn" },
  camera: { title: "Bad camera", tone: "warn" },
};

const kept = (test) => (row) => !isAside(row) && test(row);

export const FILTERS = [
  { title: "All", test: kept(() => true) },
  ...Object.entries(FLAGS).map(([name, flag]) => ({ ...flag, test: kept((row) => row.flags?.[name]) })),
  { title: "Unlabelled", test: kept((row) => row.label === "unlabelled") },
  { title: "Set aside", test: isAside },
];

export function badges(row) {
  if (!row.flags) return [];
  const titles = { failed: row.outcome === "cut short" && "Cut short" };
  const flags = Object.keys(row.flags).map((name) => badge(titles[name] || FLAGS[name].title, FLAGS[name].tone));
  if (isAside(row)) return [badge("Set aside"), ...flags];
  return flags.length ? flags : [row.label === "success" ? badge("Success", "ok") : badge("Unlabelled")];
}

export const duration = (seconds) =>
  seconds < 100 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;

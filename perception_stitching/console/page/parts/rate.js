// A success rate with its 95% interval, drawn on a scale from 0 to 100%, and written.

import { h, stylesheet } from "./dom.js";

stylesheet(import.meta.url);

const percent = (share) => `${Math.round(100 * share)}%`;

export function rateBar(rate, [low, high], tone = "info") {
  const [range, dot] = [h("i", { class: "range" }), h("i", { class: "dot" })];
  Object.assign(range.style, { left: `${100 * low}%`, width: `${100 * (high - low)}%` });
  dot.style.left = `${100 * rate}%`;
  return h("div", { class: `rate-bar ${tone}`, "aria-hidden": "true" }, range, dot);
}

export const rateWords = (rate, [low, high]) =>
  h("span", { class: "rate-words" }, h("b", {}, percent(rate)), " ", h("small", {}, `${percent(low)} to ${percent(high)}`));

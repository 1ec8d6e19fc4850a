// A training run's loss and validation error, side by side.

import { h } from "../../parts/dom.js";
import { plot } from "../../parts/plot.js";

const line = (name, points) => ({ name, x: points.map(([step]) => step), y: points.map(([, value]) => value) });

// `element.draw(curves)` takes what a policy stores, or a running job reports.
export function curves() {
  const loss = plot({ title: "Loss", xUnit: "steps" });
  const error = plot({ title: "Validation error", xUnit: "steps" });
  const element = h("div", { class: "grid curves" }, loss, error);
  element.draw = (values) => {
    const xRange = [0, values.steps];
    loss.draw([line("while learning", values.loss)], { xRange });
    error.draw([line("on held-out episodes", values.validation_error)], { xRange, yLeast: [0] });
    error.hidden = !values.validation_error.length;
    element.dataset.points = values.loss.length;
    return element;
  };
  return element;
}

// Asks things of the running scenario. What it is doing is in `state.scenario`.

import { post } from "./api.js";
import { state } from "./state.js";

export { startForm } from "./start_form.js";

// A press tells what its viewer had seen, so that it expires on its way if it is held up.
export function call(service) {
  const { clock_s, scenario } = state;
  const seen = { clock_s, moment: scenario?.moment ?? "", turn: scenario?.[service.split("/")[0]]?.turn };
  return post("scenario/call", { service, seen });
}

// Paths among the values are names in the console's folder.
export const setParameters = (node, values) => post("scenario/parameters", { node, values });

export const endScenario = () => post("scenario/end");

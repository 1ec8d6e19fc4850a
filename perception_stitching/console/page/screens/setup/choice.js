// Choosing one of the folder's rigs, and making a new one from a shipped rig.

import { post } from "../../parts/api.js";
import { address, button, card, field, h, select } from "../../parts/dom.js";

const SHIPPED = {
  sim: "Simulated Panda",
  sim_compliant: "Simulated Panda, driven as a real arm is",
  franka_crisp: "Franka FR3, with CRISP",
  ur_servo: "Universal Robots, with MoveIt Servo",
  ur_fzi: "Universal Robots, with FZI's controller",
};

const open = (name) => (location.hash = address("setup", name));

export function chooser(rigs, name) {
  const names = new Set([name, ...rigs.filter((rig) => !rig.shipped).map((rig) => rig.name)]);
  const list = select([...names].sort(), { "aria-label": "Rig", onchange: () => open(list.value) }, name);
  const form = h("div", { hidden: true }, newRig(rigs, false, name));
  const toggle = button("New rig", () => (toggle.ariaExpanded = String(!(form.hidden = !form.hidden))), { "aria-expanded": "false" });
  return [h("div", { class: "row spread" }, h("h1", {}, "Set up"), h("div", { class: "row" }, list, toggle)), form];
}

export function newRig(rigs, isFirst, present) {
  const shipped = rigs.filter((rig) => rig.shipped).map(({ name }) => [name, SHIPPED[name] ?? name]);
  let free = "rig.yaml";
  for (let count = 2; rigs.some((rig) => rig.name === free); count++) free = `rig${count}.yaml`;
  const from = select(shipped, {}, present);
  const name = h("input", { value: free, onkeydown: ({ key }) => key === "Enter" && make.click() });
  const make = button("Make the rig", async () => open(await post("setup/new", { shipped: from.value, name: name.value })), { class: "primary" });
  return card(
    isFirst ? "Make your first rig" : "New rig",
    h("p", { class: "quiet" }, "A rig is the file that describes your cameras, arm and gripper. Start from the one nearest to yours."),
    h("div", { class: "row new" }, field("Start from", from), field("File name", name), make),
    isFirst && h("p", { class: "quiet" }, "To try the simulator you need no rig of your own. Go straight to ", h("a", { href: address("record") }, "Record"), "."),
  );
}

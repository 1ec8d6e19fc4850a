// Each camera's picture with its crop, what a policy would see of it, and saving that to the rig.

import { get, post, url } from "../../parts/api.js";
import { address, badge, button, card, empty, fill, h, notify } from "../../parts/dom.js";
import { cropBox } from "./crop_box.js";

const SETTLED_MS = 300;
const same = (one, other) => String(one) === String(other);

export function crops(rigName) {
  const [tabs, place] = [h("div", { class: "row tabs" }), h("div")];
  const element = card(null, h("div", { class: "row spread" }, h("h2", {}, "What the policy sees"), tabs), place);
  const editors = new Map();
  let names, chosen, rig;

  function choose(name) {
    chosen = name;
    for (const tab of tabs.children) tab.ariaPressed = String(tab.textContent === name);
    if (!editors.has(name)) editors.set(name, editor(rigName, name));
    fill(place, editors.get(name)).firstChild.update(rig);
  }

  element.update = (values) => {
    rig = values;
    if (same(names, (names = rig.cameras.map(({ name }) => name)))) return editors.get(chosen).update(rig);
    fill(tabs, names.map((name) => button(name, () => choose(name))));
    choose(names.includes(chosen) ? chosen : names[0]);
  };
  return element;
}

function editor(rigName, name) {
  // `draft` is the crop being tried, with the saved one that it is to replace.
  let rig, camera, draft, round, settling;
  const crop = () => (draft ?? camera).crop;
  const query = () => [["rig", rigName], ["camera", name], ...(crop() ?? []).map((value) => ["crop", value])];
  const box = cropBox(`Crop of ${name}`, change);
  const preview = h("img", { class: "preview", alt: `What the policy sees of ${name}` });
  const [numbers, meaning, refusal] = [h("p"), h("p", { class: "note warn", hidden: true }), h("p", { class: "note bad", role: "alert", hidden: true })];
  const save = button("Save the crop", saveCrop, { class: "primary" });
  const undo = button("Undo", () => change(camera.crop));
  const centre = button("Central square", () => change(null));
  const hint = h("small");
  const side = h("div", { class: "stack side" }, preview, h("div", {}, numbers, h("small", {}, "A still, renewed with each check.")));
  const tools = h("div", { class: "stack" }, h("div", { class: "pair" }, box, side), h("div", { class: "row" }, save, undo, centre, hint), refusal, meaning);
  const absent = h("div");
  const element = h("div", {}, tools, absent);

  function change(value) {
    draft = same(value, camera.crop) ? null : { crop: value, replaced: draft ? draft.replaced : camera.crop };
    draw();
    clearTimeout(settling);
    if (draft) settling = setTimeout(explain, SETTLED_MS);
  }

  function draw() {
    if (!box.picture.naturalWidth) return;
    const [x, y, width, height] = box.set(crop());
    const locked = rig.shipped ? "A shipped rig cannot be changed." : rig.rehearsed && "These are the simulator's pictures, so a crop cannot be saved.";
    fill(numbers, `${width} × ${height} at ${x}, ${y}`, h("br"), h("small", {}, `The policy gets ${camera.size} × ${camera.size}.`));
    fill(hint, locked || (draft ? badge("Not saved", "warn") : "Drag the square or its corners, or use the arrow keys, + and −."));
    [save.disabled, undo.disabled, centre.disabled] = [!draft || !!locked, !draft, !crop()];
    if (!draft) meaning.hidden = true;
    loadPreview();
  }

  // One at a time, so that a quick drag leaves no backlog.
  let [loading, loaded] = [false, ""];
  async function loadPreview() {
    const wanted = url("setup/preview", [...query(), ["round", round]]).href;
    if (loading || wanted === loaded) return;
    [loading, loaded] = [true, wanted];
    const response = await fetch(wanted).catch(() => null);
    refusal.hidden = response?.status !== 400;
    if (!refusal.hidden) refusal.textContent = (await response.json()).error;
    const picture = response?.ok && (await response.blob().catch(() => null));
    if (picture) {
      preview.src = URL.createObjectURL(picture);
      await preview.decode().catch(() => {});
      URL.revokeObjectURL(preview.src);
    }
    preview.hidden = !picture;
    loading = false;
    loadPreview();
  }

  async function explain() {
    const lost = await get("setup/unfitted", query()).catch(() => []);
    const which = lost.length ? `${lost.join(", ")} will no longer run on this rig` : "policies trained with the old one will not run on this rig";
    fill(
      meaning,
      `A new crop is a new view: ${which} until you set it back or `,
      h("a", { href: address("repair") }, "adapt"),
      ` ${lost.length === 1 ? "it" : "them"}. New episodes need a new dataset.`,
      rig.running && " The running scenario keeps the old crop until you restart it.",
    );
    meaning.hidden = !draft;
  }

  async function saveCrop() {
    const saved = draft;
    try {
      await post("setup/crop", { camera: name, ...saved }, { rig: rigName });
    } catch (error) {
      if (same(saved.replaced, camera.crop)) throw error;
      saved.replaced = camera.crop;
      throw new Error(`${error.message} Undo shows the rig's crop, and saving again replaces it.`);
    }
    camera = { ...camera, crop: saved.crop };
    if (draft === saved) draft = null;
    notify(`Saved to ${rigName}.${rig.running ? " Restart the scenario to use it." : ""}`, "ok");
    draw();
  }

  box.picture.addEventListener("load", draw);
  let reason;
  element.update = (values) => {
    [rig, camera] = [values, values.cameras.find((one) => one.name === name)];
    const pictured = rig.checkup.pictured.includes(name);
    [tools.hidden, absent.hidden] = [!pictured, pictured];
    if (pictured && round !== (round = rig.checkup.round)) box.picture.src = url("setup/picture", { rig: rigName, camera: name, round });
    const advice = rig.simulated && !rig.running ? "Its pictures come once the simulation runs." : "The checks say what to do.";
    const why = rig.checkup.age_s === null ? ["Waiting for a picture…"] : [`No picture from ${name}`, advice];
    if (!same(reason, (reason = why))) fill(absent, empty(...why));
    draw();
  };
  return element;
}

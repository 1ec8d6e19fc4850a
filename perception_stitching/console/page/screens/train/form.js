// The form that starts training. It says what the dataset holds, and what would help.

import { get, post } from "../../parts/api.js";
import { address, button, counted, field, fill, h, problem, select } from "../../parts/dom.js";

const DECODERS = { mlp: "mlp: no memory", lstm: "lstm: with memory", chunk: "chunk: plans ahead" };
const number = (attributes) => h("input", { type: "number", inputmode: "numeric", ...attributes });
const tick = (box, ...label) => h("label", { class: "tick" }, box, h("span", {}, label));

// `form.offer(names)` gives it the datasets, newest first. `wanted` is the one to begin with.
export function trainingForm(wanted) {
  const [dataset, decoder] = [h("select"), h("select")];
  const name = h("input", { required: true, autocapitalize: "off", spellcheck: "false" });
  const [steps, seed] = [number({ min: 1, placeholder: "By the dataset's size" }), number({ min: 0, value: 0 })];
  const [keepFailed, script] = [h("input", { type: "checkbox" }), h("input", { type: "checkbox" })];
  const scripted = number({ min: 1, max: 10000, value: 100 });
  const [facts, advice, refusal, cameras] = [h("p", { class: "quiet" }), h("div"), h("div"), h("div", { class: "row" })];
  const [scriptLabel, anchors, corrections] = [h("span"), h("small"), h("div")];
  const scripting = tick(script, scriptLabel);
  const scriptedField = field("Scripted demonstrations", scripted);
  const go = button("Train", start, { class: "primary", type: "submit", disabled: true });
  let [plan, shown, asked] = [null, null, 0];

  const form = h("form", { class: "card", onsubmit: (event) => event.preventDefault(), oninput: follow },
    h("div", { class: "main" }, field("Dataset", dataset), field("Name of the policy", name), go),
    facts, advice, corrections, scripting, refusal,
    h("details", {}, h("summary", {}, "More options"), h("div", { class: "stack" },
      h("div", { class: "grid" }, field("Steps", steps), field("Decoder", decoder), field("Seed", seed), scriptedField),
      cameras, tick(keepFailed, "Also learn from episodes that are marked as failed"), anchors)));
  form.addEventListener("invalid", () => (form.querySelector("details").open = true), true);
  dataset.onchange = () => load((wanted = dataset.value));

  form.offer = async (names) => {
    const first = names.includes(wanted) ? wanted : (names.find((one) => !/(^|\/)trials/.test(one)) ?? names[0]);
    fill(dataset, [...select(names, {}, first).children]);
    if (first) await load((dataset.value = first));
  };

  async function load(chosen) {
    const turn = ++asked;
    if (chosen !== shown) {
      [plan, facts.textContent] = [null, "Reading the dataset…"];
      follow();
    }
    const answer = await get("train/plan", { dataset: chosen }).catch((error) => error);
    if (turn !== asked) return;
    const open = h("a", { href: address("data", chosen) }, "Open it in Data");
    plan = answer instanceof Error ? null : answer;
    if (plan) {
      if (chosen !== shown) reset();
      if (name.value === name.defaultValue) name.value = plan.name;
      name.defaultValue = plan.name;
    }
    shown = plan && chosen;
    fill(facts, plan && describe(plan), open);
    fill(refusal, !plan && problem(answer.message));
    follow();
  }

  function reset() {
    script.checked = plan.scriptable && isFew(plan);
    fill(decoder, [...select(plan.decoders.map((one) => [one, DECODERS[one] ?? one])).children]);
    decoder.selectedIndex = 0;
    const boxes = plan.cameras.map((value) => tick(h("input", { type: "checkbox", value, checked: true }), value));
    fill(cameras, h("span", { class: "quiet" }, "Cameras"), boxes);
    fill(corrections, Object.entries(plan.corrections).map(([value, count]) =>
      tick(h("input", { type: "checkbox", value }), `Also learn from ${value}, with your corrections in ${counted(count, "trial")}`)));
  }

  function follow() {
    scripting.hidden = !plan?.scriptable;
    const adding = !scripting.hidden && script.checked;
    scriptedField.hidden = scripted.disabled = !adding;
    go.disabled = !plan || !(plan.episodes || adding || keepFailed.checked);
    fill(advice, plan && warning(plan, adding ? Number(scripted.value) : 0));
    if (!plan) return;
    fill(scriptLabel, `Add ${counted(Number(scripted.value), "scripted demonstration")} first. `,
      h("span", { class: "quiet" }, `A policy that works takes about ${plan.advised} in all. The simulator makes them, and they go with yours into a new dataset, ${plan.scripted_name}.`));
    const partners = plan.stitches_with.length ? `, so it can be stitched with ${plan.stitches_with.join(", ")}` : "";
    anchors.textContent = plan.anchors && !adding
      ? `It will use the anchors in ${plan.anchors}${partners}.`
      : "Anchors, the reference frames that let policies share encoders, will be chosen for you and saved beside the dataset.";
  }

  async function start() {
    if (!form.reportValidity()) return;
    const chosen = [...cameras.querySelectorAll(":checked")].map((box) => box.value);
    if (!chosen.length) return fill(refusal, problem("A policy needs a camera. Tick one under More options."));
    fill(refusal);
    await post("train/start", {
      dataset: dataset.value,
      name: name.value,
      scripted: scripted.disabled ? 0 : Number(scripted.value),
      corrections: [...corrections.querySelectorAll(":checked")].map((box) => box.value),
      cameras: chosen,
      decoder: decoder.value,
      steps: Number(steps.value) || null,
      seed: Number(seed.value),
      keep_failed: keepFailed.checked,
    }).then(
      () => {
        // The next training is more likely of the newest dataset, under a name of its own.
        if (!scripted.disabled) wanted = null;
        name.value = name.defaultValue;
        form.querySelector("details").open = false;
      },
      (error) => fill(refusal, problem(error.message)),
    );
  }

  return form;
}

const isFew = (plan, added = 0) => plan.episodes + added < plan.advised / 2;

function describe({ episodes, task, cameras, left_out }) {
  const others = Object.entries(left_out).map(([why, number]) => `${number} ${why}`).join(", ");
  return `${counted(episodes, "usable episode")} of ${task}, seen by ${cameras.join(" and ")}. ${others && `Left out: ${others}. `}`;
}

function warning(plan, added) {
  if (!isFew(plan, added) && !plan.trials) return null;
  const lack = plan.episodes + added ? "Too few episodes" : "No episode can be learnt from";
  const remedy = !plan.scriptable ? "first" : `add ${added ? "more " : ""}scripted ones, or`;
  const text = plan.trials
    ? "These are a policy's trials, and not demonstrations. Choose another dataset, which then offers any corrections in these, or"
    : `${lack}. A policy that works takes about ${plan.advised}, so ${remedy}`;
  return h("p", { class: "note warn" }, `${text} `, h("a", { href: address("record") }, "record more"), ".");
}

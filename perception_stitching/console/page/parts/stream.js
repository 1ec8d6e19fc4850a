// A live picture. It asks for each frame once the last is on its way to the screen.

import { openSocket } from "./api.js";
import { fill, h, stylesheet, svg } from "./dom.js";

stylesheet(import.meta.url);

const STALE_MS = 1500;
const RETRY_MS = 500;

// `name` is camera/NAME, preview/NAME, restored/NAME, overlay/NAME, guide or before_and_after.
// With `crop`, a camera shows what the policy takes from it. `idle` is said while no frames come, if that is no fault.
//
// The element has data-state: waiting, live or stale. After each frame it gets a "frame" event,
// whose `detail` has the width, height, crop and stamp_s.
export function stream(name, signal, { crop = true, idle = null } = {}) {
  const canvas = h("canvas", { width: 640, height: 480, role: "img", "aria-label": name });
  const words = h("span", { class: "words" }, idle ?? "Waiting for a picture");
  const frame = svg("svg", { "aria-hidden": "true" });
  const element = h("div", { class: "stream", "data-name": name, "data-state": "waiting" }, canvas, frame, words);
  const context = canvas.getContext("bitmaprenderer", { alpha: false });
  let socket, silence, isStill, asked, outlined;

  function doubt(text) {
    if (element.dataset.state === "waiting" && !text) return;
    element.dataset.state = "stale";
    words.textContent = text ?? idle ?? "Not live";
  }

  async function draw(data) {
    const end = new Uint8Array(data).indexOf(10);
    const facts = JSON.parse(new TextDecoder().decode(data.slice(0, end)));
    if (facts.problem) return doubt(facts.problem);
    const picture = await createImageBitmap(new Blob([data.slice(end + 1)]));
    const { width, height } = picture;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.transferFromImageBitmap(picture);
    const shape = String([facts.width, facts.height, facts.crop]);
    if (crop && facts.crop && shape !== outlined) outline(frame, facts);
    outlined = shape;
    // A stalled tunnel delivers old frames.
    if (performance.now() - asked > STALE_MS && !facts.still) doubt("Late: the connection is slow");
    else if (element.dataset.state !== "live") element.dataset.state = "live";
    isStill = facts.still;
    element.dispatchEvent(new CustomEvent("frame", { detail: facts, bubbles: true }));
  }

  function open() {
    if (signal.aborted) return;
    const own = (socket = openSocket("scenario/stream", { name }));
    const ask = () => {
      asked = performance.now();
      if (own.readyState === WebSocket.OPEN) own.send("next");
    };
    own.binaryType = "arraybuffer";
    own.onopen = ask;
    own.onmessage = async ({ data }) => {
      if (data) await draw(data).catch(() => doubt("A picture could not be shown"));
      if (data || isStill) {
        clearTimeout(silence);
        silence = setTimeout(doubt, STALE_MS);
      }
      // A hidden tab gets no animation frames, and so asks for nothing.
      requestAnimationFrame(ask);
    };
    own.onclose = () => {
      doubt();
      setTimeout(open, RETRY_MS);
    };
  }

  signal.addEventListener("abort", () => socket?.close());
  open();
  return element;
}

// The policy draws it at each step, and a simulator that waits for the policy takes none while the arm rests.
export const restoredStream = (camera, { arguments: given }, signal) =>
  stream(`restored/${camera}`, signal, { idle: given.lockstep ? "Drawn while a trial runs" : null });

function outline(frame, { width, height, crop: [x, y, across, down] }) {
  const inner = `M${x} ${y}h${across}v${down}h${-across}z`;
  frame.setAttribute("viewBox", `0 0 ${width} ${height}`);
  fill(frame, (across < width || down < height) && [
    svg("path", { class: "unseen", d: `M0 0H${width}V${height}H0z${inner}` }),
    svg("path", { class: "edge", d: inner }),
  ]);
}

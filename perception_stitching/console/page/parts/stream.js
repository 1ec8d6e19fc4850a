// A live picture. It asks for each frame once the last is on its way to the screen.

import { openSocket } from "./api.js";
import { h, stylesheet } from "./dom.js";

stylesheet(import.meta.url);

const STALE_MS = 1500;
const RETRY_MS = 500;

// `name` is camera/NAME, preview/NAME, restored/NAME, overlay/NAME, guide or before_and_after.
// With `crop`, a camera shows what the policy takes from it.
//
// The element has data-state: waiting, live or stale. After each frame it gets a "frame" event,
// whose `detail` has the width, height, crop and stamp_s.
export function stream(name, signal, { crop = true } = {}) {
  const canvas = h("canvas", { width: 640, height: 480, role: "img", "aria-label": name });
  const words = h("span", { class: "words" }, "Waiting for a picture");
  const element = h("div", { class: "stream", "data-name": name, "data-state": "waiting" }, canvas, words);
  const context = canvas.getContext("2d", { alpha: false });
  let socket, silence, isStill;

  function doubt(text) {
    if (element.dataset.state === "waiting" && !text) return;
    element.dataset.state = "stale";
    words.textContent = text ?? "Not live";
  }

  async function draw(data) {
    const end = new Uint8Array(data).indexOf(10);
    const facts = JSON.parse(new TextDecoder().decode(data.slice(0, end)));
    if (facts.problem) return doubt(facts.problem);
    const picture = await createImageBitmap(new Blob([data.slice(end + 1)]));
    const { width, height } = picture;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.drawImage(picture, 0, 0);
    picture.close();
    if (crop && facts.crop) outline(context, facts.crop.map((side) => (side * width) / facts.width));
    element.dataset.state = "live";
    isStill = facts.still;
    element.dispatchEvent(new CustomEvent("frame", { detail: facts, bubbles: true }));
  }

  function open() {
    if (signal.aborted) return;
    const own = (socket = openSocket("scenario/stream", { name }));
    const ask = () => own.readyState === WebSocket.OPEN && own.send("next");
    own.binaryType = "arraybuffer";
    own.onopen = ask;
    own.onmessage = async ({ data }) => {
      if (data) await draw(data);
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

function outline(context, [x, y, width, height]) {
  const { canvas } = context;
  if (width >= canvas.width && height >= canvas.height) return;
  context.beginPath();
  context.rect(0, 0, canvas.width, canvas.height);
  context.rect(x, y, width, height);
  context.fillStyle = "#0006";
  context.fill("evenodd");
  context.strokeStyle = "#5eb1ff";
  context.lineWidth = Math.max(canvas.width / 320, 1);
  context.strokeRect(x, y, width, height);
}

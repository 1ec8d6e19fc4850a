// An episode's pictures. They come in blocks of a few steps, and only the latest blocks are kept.

import { getBytes } from "../api.js";

const BLOCK_STEPS = 8;
const KEPT_BYTES = 48 << 20;

// Returns a function from a step to each camera's JPEG. With `ahead`, it fetches the next block too.
export function frameSource(query, steps, signal) {
  const blocks = new Map();

  function block(step) {
    const start = step - (step % BLOCK_STEPS);
    const count = Math.min(BLOCK_STEPS, steps - start);
    const entry = blocks.get(start) ?? { bytes: 0 };
    entry.cameras ??= getBytes("player/frames", { ...query, start, count }, signal).then(
      (buffer) => {
        entry.bytes = buffer.byteLength;
        forgetOldest();
        return unpack(buffer, count);
      },
      (error) => {
        blocks.delete(start);
        throw error;
      },
    );
    blocks.delete(start);
    blocks.set(start, entry);
    return entry.cameras;
  }

  function forgetOldest() {
    let bytes = 0;
    [...blocks].reverse().forEach(([start, entry], age) => {
      bytes += entry.bytes;
      if (bytes > KEPT_BYTES && age > 2) blocks.delete(start);
    });
  }

  return async (step, ahead) => {
    const cameras = await block(step);
    // Whoever needs that block will ask again, and hear why it failed.
    if (ahead && step + BLOCK_STEPS < steps) block(step + BLOCK_STEPS).catch(() => {});
    return cameras.map((jpegs) => jpegs[step % BLOCK_STEPS]);
  };
}

// Each JPEG follows its length. An empty one repeats the last.
function unpack(buffer, count) {
  const view = new DataView(buffer);
  const cameras = [];
  for (let at = 0, index = 0; at < buffer.byteLength; index++) {
    if (index % count === 0) cameras.push([]);
    const [jpegs, size] = [cameras.at(-1), view.getUint32(at, true)];
    jpegs.push(size ? new Uint8Array(buffer, at + 4, size) : jpegs.at(-1));
    at += 4 + size;
  }
  return cameras;
}

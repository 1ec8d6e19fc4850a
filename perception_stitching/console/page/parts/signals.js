// Work that lasts until a signal aborts.

// Gives a function that aborts the last signal that it gave, and gives a new one. All end with `signal`.
export function successive(signal) {
  let last = new AbortController();
  if (signal) signal.addEventListener("abort", () => last.abort());
  return () => {
    last.abort();
    last = new AbortController();
    return signal?.aborted ? signal : last.signal;
  };
}

// Awaits `look()` now, and again after each pause while the page is in view, until that gives true.
export async function poll(pauseMs, look, signal) {
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    if ((isFirst || !document.hidden) && (await look()) === true) return;
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

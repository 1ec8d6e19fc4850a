// Requests to the console's server. A refusal throws an Error with the server's own words.

const RETRY_MS = 500;

export function url(path, query = {}) {
  const result = new URL(`api/${path}`, location.href);
  result.search = new URLSearchParams(query);
  return result;
}

export const get = (path, query) => answer(fetch(url(path, query)));

export const getBytes = (path, query, signal) =>
  answer(fetch(url(path, query), { signal }), (response) => response.arrayBuffer());

export function post(path, body = {}, query = {}) {
  const headers = { "Content-Type": "application/json" };
  return answer(fetch(url(path, query), { method: "POST", headers, body: JSON.stringify(body) }));
}

export const openSocket = (path, query) => new WebSocket(url(path, query).href.replace("http", "ws"));

// A socket that opens again whenever it closes, until `signal` aborts.
// Gives `send(text)`, which is false while it is closed.
export function keepSocket(path, query, handlers, signal) {
  let socket;
  function open() {
    if (signal?.aborted) return;
    socket = Object.assign(openSocket(path, query), handlers);
    socket.addEventListener("close", () => setTimeout(open, RETRY_MS));
  }
  signal?.addEventListener("abort", () => socket?.close());
  open();
  return (text) => {
    const isOpen = socket?.readyState === WebSocket.OPEN;
    if (isOpen) socket.send(text);
    return isOpen;
  };
}

// What is stored in the console's folder, of one kind: dataset, policy, anchors or rig.
export const stored = async (kind) => (await get("items")).filter((item) => item.kind === kind);

async function answer(request, read = (response) => response.json()) {
  const response = await request.catch(() => {
    throw new Error("The console did not answer. Check that it is still running.");
  });
  if (response.ok) return read(response);
  if (response.status === 400) throw new Error((await response.json()).error);
  if (response.status === 403) throw new Error(await response.text());
  throw new Error(`The console failed with status ${response.status}. Its terminal says why.`);
}

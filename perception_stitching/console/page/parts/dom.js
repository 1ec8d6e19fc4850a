// Builds elements. Strings only ever become text nodes, so users' words are never read as HTML.

const SVG = "http://www.w3.org/2000/svg";

// h("a", { href, onclick }, "text", child). Null and false attributes and children are left out.
export const h = (tag, ...rest) => filled(document.createElement(tag), ...rest);
export const svg = (tag, ...rest) => filled(document.createElementNS(SVG, tag), ...rest);

const given = (value) => value !== null && value !== undefined && value !== false;

function filled(element, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (!given(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(given));
  return element;
}

// The address of a screen: address("data", "runs/demos").
export const address = (...parts) => `#${parts.map(encodeURIComponent).join("/")}`;

// A screen's own stylesheet: stylesheet(import.meta.url) loads the .css file beside that module.
export function stylesheet(moduleUrl) {
  document.head.append(h("link", { rel: "stylesheet", href: moduleUrl.replace(/js$/, "css") }));
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const card = (title, ...children) =>
  h("section", { class: "card" }, title && h("h2", {}, title), children);

// `tone` is ok, warn, bad or info.
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

export const problem = (text) => h("p", { class: "note bad", role: "alert" }, text);

// What a screen says when it has nothing to show, and what to do about that.
export const empty = (title, ...advice) => h("div", { class: "empty" }, h("h2", {}, title), advice);

export const field = (label, control, hint) =>
  h("label", { class: "field" }, h("span", {}, label), control, hint && h("small", {}, hint));

// Each choice is a value, or [value, label].
export function select(choices, attributes = {}, chosen = null) {
  const options = choices.map((choice) => {
    const [value, label] = Array.isArray(choice) ? choice : [choice, choice];
    return h("option", { value, selected: value === chosen }, label);
  });
  return h("select", attributes, options);
}

// A button that is busy while its action runs, and shows why if that is refused.
export function button(label, action, attributes = {}) {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", async () => {
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      notify(error.message, "bad");
    } finally {
      element.ariaBusy = null;
    }
  });
  return element;
}

// Whether a key press is free for a shortcut, and belongs to no field and not to the browser.
export const isShortcut = (event) =>
  !(event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) &&
  !event.target.closest?.("select, textarea, input:not([type=range])");

export function notify(text, tone = "info") {
  const notices = document.getElementById("notices");
  for (const old of [...notices.children]) if (old.textContent === text) old.remove();
  const notice = h("p", { class: `note ${tone}`, onclick: () => notice.remove() }, text);
  notices.append(notice);
  setTimeout(() => notice.remove(), tone === "bad" ? 12000 : 5000);
}

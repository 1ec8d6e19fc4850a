// The page's shell: it keeps the connection, and shows the screen that the address names.
//
// A screen is a module in screens/ with `show(root, { args, signal })`. `args` are the address's
// further parts, as in #data/demos. `signal` aborts when the viewer leaves the screen.

import { connect } from "./parts/state.js";
import { h, problem } from "./parts/dom.js";
import { successive } from "./parts/signals.js";
import "./parts/robot/header.js";

const SCREENS = {
  live: "Live",
  setup: "Set up",
  record: "Record",
  data: "Data",
  train: "Train",
  repair: "Repair",
  compare: "Compare",
};

const nav = document.querySelector("nav");
const main = document.querySelector("main");
const nextScreen = successive();

async function route() {
  const [asked, ...args] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(SCREENS, asked) ? asked : "live";
  const signal = nextScreen();
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  document.title = `${SCREENS[name]} · Perception Stitching`;
  const root = h("div", { class: `screen ${name}` });
  main.replaceChildren(root);
  try {
    const screen = await import(`./screens/${name}.js`);
    if (!signal.aborted) await screen.show(root, { args: args.map(decodeURIComponent), signal });
  } catch (error) {
    if (!signal.aborted) root.replaceChildren(problem(error.message));
  }
}

nav.append(...Object.entries(SCREENS).map(([name, title]) => h("a", { href: `#${name}` }, title)));
addEventListener("hashchange", route);
connect();
route();

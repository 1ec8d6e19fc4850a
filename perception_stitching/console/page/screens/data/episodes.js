// A dataset's episodes, as the server lists them, kept up to date.
//
// A row has its `file`. Once that has been read, it also has `flags` and, if it is sound, its facts.

import { get } from "../../parts/api.js";
import { poll } from "../../parts/signals.js";

const ASIDE = "removed/";
const order = new Intl.Collator("en", { numeric: true });

export const isAside = (row) => row.file.startsWith(ASIDE);
export const bareName = (file) => file.replace(ASIDE, "");
export const titleOf = (row) => bareName(row.file).replace(/^episode_0*(\d+)\.h5$/, "Episode $1");

// Calls `changed(rows)` or `failed(error)`. `first()` names the file that is needed most.
// Returns a function that looks again at once.
export function followEpisodes(dataset, { first, changed, failed, signal }) {
  let [byFile, since, looking] = [new Map(), 0, Promise.resolve()];

  async function look() {
    if (signal.aborted) return;
    const news = await get("data/episodes", { dataset, since, first: first() ?? "" });
    since = news.revision;
    if (news.files) {
      news.files.sort((one, other) => order.compare(bareName(one), bareName(other)));
      byFile = new Map(news.files.map((file) => [file, byFile.get(file)]));
    }
    for (const row of news.rows) byFile.set(row.file, row);
    if (!signal.aborted && (news.files || news.rows.length)) changed([...byFile.values()]);
  }

  // One at a time, so that an old answer never follows a newer one.
  const lookAgain = () =>
    (looking = looking.then(look).catch((error) => {
      since = 0;
      if (!signal.aborted) failed(error);
    }));

  poll(1000, lookAgain, signal);
  return lookAgain;
}

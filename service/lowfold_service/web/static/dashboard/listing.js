// A list of the API, a page at a time.

import { json, path } from "../common/api.js";
import { action, button, el, fill, note, problem, row, table } from "../common/dom.js";

const PAGE = 25;

export async function listing(address, title, columns, whenEmpty) {
  const [body, alert, cursors] = [el("div"), problem(), []];
  let page;
  async function load(trail) {
    page = await json(`${address}?limit=${PAGE}${trail.length ? path`&cursor=${trail.at(-1)}` : ""}`);
    cursors.splice(0, Infinity, ...trail);
    fill(body, page.items.length ? table(title, columns, page.items) : note(whenEmpty));
    newer.hidden = !cursors.length;
    older.hidden = !page.next;
    pager.hidden = newer.hidden && older.hidden;
  }
  const newer = button(
    "Newer",
    action(alert, () => load(cursors.slice(0, -1))),
  );
  const older = button(
    "Older",
    action(alert, () => load([...cursors, page.next])),
  );
  const pager = row(newer, older);
  await load([]);
  return [body, alert, pager];
}

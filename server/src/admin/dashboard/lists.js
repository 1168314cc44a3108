// Shows the players that match the search box, and the fullest keys of the tuple space.

import { read } from "./api.js";
import { fillTable, find } from "./dom.js";
import { bytes, count } from "./format.js";

const ROWS = 50;
/** How many players show while nothing is searched for. */
const SAMPLE_ROWS = 5;

export const search = /** @type {HTMLInputElement} */ (find("#search"));

export async function showPlayers() {
  const typed = search.value;
  const q = typed.trim();
  const answer = await read("players", { q, limit: `${q ? ROWS : SAMPLE_ROWS}` });
  // Answers can overtake each other.
  if (search.value !== typed) return;
  if ("error" in answer) return fillTable(find("#players"), [], `Cannot search: ${answer.error}.`);
  const rows = answer.view.players.map(({ name, map, address, session, dropped, backlog_bytes }) => ({
    cells: [name ?? "(no name)", `${map}`, dropped ? `${address}, dropped` : address, session, bytes(backlog_bytes)],
    bad: dropped,
  }));
  const [none, more] = q
    ? ["No player matches.", "More match. Type more."]
    : ["Nobody is online.", "Search for the rest."];
  fillTable(find("#players"), rows, rows.length === 0 ? none : answer.view.more ? more : "");
}

export async function showTuples() {
  const answer = await read("tuples", { limit: `${ROWS}` });
  if ("error" in answer) return fillTable(find("#tuples"), [], `Cannot list the keys: ${answer.error}.`);
  // Quotes keep the name "7" apart from the id 7.
  const rows = answer.view.keys.map((it) => ({
    cells: [JSON.stringify(it.key), count(it.tuples), bytes(it.bytes), count(it.waiters)],
  }));
  const more = answer.view.more ? `These are the ${ROWS} fullest keys. ` : "";
  fillTable(find("#tuples"), rows, `${rows.length === 0 ? "No keys. " : more}Durable keys are not listed.`);
}

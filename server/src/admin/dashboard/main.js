// Polls the shard, one request after another so that a slow shard is asked less, and says how it is.

import { read } from "./api.js";
import { find, write } from "./dom.js";
import { clock, counted } from "./format.js";
import { search, showPlayers, showTuples } from "./lists.js";
import { showGap, showStatus } from "./status.js";

const POLL_MS = 1000;
/** The lists cost the shard more than the status does, so they are read on only one poll in so many. */
const POLLS_PER_LIST = 3;
const TYPING_MS = 200;

/**
 * @param {string} state
 * @param {string} alert
 * @param {{stale: boolean, title?: string}} page
 */
function showState(state, alert, { stale, title = state }) {
  write(find("#state"), state);
  write(find("#alert"), alert);
  find("main").classList.toggle("stale", stale);
  document.title = `${title} · mapbound`;
}

async function watch() {
  /** @type {import("./api.js").Status | undefined} */
  let before;
  let staleSince = "";
  for (let polls = 0; ; polls++) {
    const answer = await read("status");
    if ("view" in answer) {
      const { not_ready: why, players } = answer.view;
      if (why) showState("Not ready", `The shard admits nobody: ${why}.`, { stale: false });
      else showState("Live", "", { stale: false, title: counted(players, "player") });
      showStatus(answer.view, before);
      staleSince = ` The figures below are from ${clock(Date.now())}.`;
      if (!document.hidden && (!before || polls % POLLS_PER_LIST === 0))
        await Promise.all([showPlayers(), showTuples()]);
      before = answer.view;
    } else if (answer.locked) {
      // Another try would only have the browser ask again.
      const advice = "Reload the page, and give the admin token as the password, with any user name.";
      return showState("Token needed", advice + staleSince, { stale: true });
    } else {
      showState("Unreachable", `Cannot reach the shard: ${answer.error}. Trying again.${staleSince}`, { stale: true });
      showGap();
      before = undefined;
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

/** @type {ReturnType<typeof setTimeout> | undefined} */
let typing;
search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(showPlayers, TYPING_MS);
});
void watch();

// Following a served review: the others' claims, clashes, and a new ranking.

import { DATA, takeRanking } from "./data.js";
import { byId, isOpen } from "./decisions.js";
import { $, control, counted, dialog, number, onRedraw, redrawAfterClick, say } from "./dom.js";
import { showFindings } from "./findings.js";
import { currentDraft } from "./nudge.js";
import { currentRow, nextOpen, place, stepAside } from "./place.js";
import { allSaved, ask, exchangeSoon, hooks } from "./server.js";
import { team } from "./team.js";

const HAND = 8;

let [ranking, isFetching] = [DATA.served?.ranking, false];

/** The current image and the next few, which nobody else is then handed. */
function claim() {
  if (document.hidden) return null;
  const rows = [];
  let position = currentRow() === undefined ? undefined : place.cursor;
  for (; position !== undefined && rows.length < HAND; position = nextOpen(position + 1)) {
    if (isOpen(place.list.rows[position])) rows.push(place.list.rows[position]);
  }
  return rows;
}

/** A selection, the chooser and a nudge are about the old list, so they are waited for. */
const isMidAction = () =>
  place.selected.size > 0 || dialog("chooser").open || Boolean(currentDraft());

/** @param {() => void} refresh */
async function followRanking(refresh) {
  isFetching = true;
  const fresh = await ask("ranking").catch(() => null);
  isFetching = false;
  if (!fresh || isMidAction()) return;
  ranking = fresh.ranking;
  takeRanking(fresh);
  showFindings(fresh.findings);
  refresh();
  if (fresh.rankedFrom) say(`Ranked again from ${counted(fresh.rankedFrom, "decision")}.`);
}

function drawClashes() {
  const { size } = team.clashes;
  $("clash-warning").hidden = $("clashes-tab").hidden = !size;
  $("clashes-count").textContent = number(size);
  const text = `${number(size)} of your decisions ${size === 1 ? "does" : "do"} not stand: somebody decided otherwise.`;
  if ($("clash-text").textContent !== text) $("clash-text").textContent = text;
}

async function rankAgain() {
  control("rank").disabled = true;
  say("Ranking again from the decisions so far…");
  try {
    if (!(await allSaved())) throw new Error("some decisions are not on disk yet");
    await ask("rank", { method: "POST" });
    exchangeSoon();
  } catch (error) {
    say(`Could not rank again: ${/** @type {Error} */ (error).message}.`, { problem: true });
  }
  control("rank").disabled = false;
  $("review").focus();
}

/** @param {() => void} refresh lists the view again, and keeps the current image */
export function goLive(refresh) {
  let [lastNews, lastRow] = ["", currentRow()];
  hooks.claim = claim;
  hooks.onReply = (reply) => {
    const news = JSON.stringify([reply.clashes, reply.held]);
    if (news !== lastNews) {
      lastNews = news;
      const isNew = reply.clashes.some(([id]) => !team.clashes.has(id));
      Object.assign(team, { clashes: byId(reply.clashes), held: new Map(reply.held) });
      if (isNew && place.list.about === "clashes" && !isMidAction()) refresh();
      stepAside();
      redrawAfterClick();
    }
    if (reply.ranking !== ranking && !isFetching && !isMidAction()) followRanking(refresh);
  };
  onRedraw(() => {
    drawClashes();
    if (currentRow() !== lastRow) exchangeSoon();
    lastRow = currentRow();
  });
  $("rank").onclick = rankAgain;
  $("clash-link").onclick = () => dialog("zoom").close();
  drawClashes();
  exchangeSoon();
}

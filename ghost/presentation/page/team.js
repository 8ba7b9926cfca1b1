// What the server last said of the other reviewers.

import { DATA } from "./data.js";
import { byId } from "./decisions.js";

export const team = {
  /** This reviewer's opinions that differ from what stands, by id. */
  clashes: byId(DATA.served?.clashes ?? []),
  /** The rows that others are about to decide, with their names. */
  held: new Map(DATA.served?.held),
};

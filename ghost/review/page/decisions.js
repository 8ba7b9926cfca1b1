// What the reviewer decided: id -> {action, label}, oldest first, mirrored in the browser's storage.

const RECENT = 30;
const undoSteps = [];
let decisions = storedDecisions();
let onlyInMemory = false;

function storedDecisions() {
  try {
    const rows = JSON.parse(localStorage.getItem(DATA.key)) ?? [];
    return new Map(rows.map(([id, action, label]) => [id, { action, label }]));
  } catch {
    return new Map();
  }
}

function decisionRows() {
  return [...decisions].map(([id, { action, label }]) => [id, action, label]);
}

function store(changes) {
  for (const [id, decision] of changes) {
    decisions.delete(id);
    if (decision) decisions.set(id, decision);
  }
  try {
    localStorage.setItem(DATA.key, JSON.stringify(decisionRows()));
    onlyInMemory = false;
  } catch {
    if (!onlyInMemory) {
      say("This browser will not keep your decisions. Save decisions.csv before you leave.", {
        problem: true,
      });
    }
    onlyInMemory = true;
  }
}

// One step for Undo. `changes` are [id, decision] pairs; no decision makes the image undecided.
function decide(changes) {
  undoSteps.push(changes.map(([id]) => [id, decisions.get(id)]));
  store(changes);
}

// Returns the ids that were put back.
function undoDecision() {
  const step = undoSteps.pop() ?? [];
  store(step);
  return step.map(([id]) => id);
}

function relabelling(item, label) {
  return label === item?.label ? { action: "keep", label: "" } : { action: "relabel", label };
}

function recentYield() {
  const recent = [...decisions].filter(([id]) => SUSPECT_IDS.has(id)).slice(-RECENT);
  if (!recent.length) return "";
  const wrong = recent.filter(([, { action }]) => action !== "keep").length;
  const share = wrong / recent.length;
  const advice = recent.length === RECENT && share <= 0.1 ? " A fair place to stop." : "";
  return (
    `Really wrong: ${wrong} of your last ${counted(recent.length, "suspect")} ` +
    `(${Math.round(100 * share)}%).${advice}`
  );
}

addEventListener("beforeunload", (event) => {
  if (onlyInMemory) event.preventDefault();
});

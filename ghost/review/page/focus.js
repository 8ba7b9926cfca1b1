// The panel that shows one image with its evidence, and the buttons under it.

const verdictName = (item) => (item.verdict === "ok" ? "not flagged" : item.verdict.replace("_", " "));

function decisionChip(item) {
  const decision = decisions.get(item.id);
  if (!decision) return null;
  const text = { keep: "kept", drop: "dropped", relabel: `→ ${decision.label}` }[decision.action];
  return element("p", `chip ${decision.action}`, text);
}

function named(role, name, className = "") {
  return element("p", `name ${className}`, element("small", "", role), name);
}

function whereabouts(item) {
  const text = item.id.startsWith(`${item.split}/`) ? item.id : `${item.id} (${item.split})`;
  const line = element("p", "muted id", element("bdi", "", text));
  line.title = text;
  return line;
}

function facts({ item, proposal, twin, tentative }) {
  const suggests = item.suggested !== undefined && item.suggested !== item.label;
  const role = tentative ? "Also fits" : "Ghost class";
  const ghost = item.ghost === proposal && !twin ? "it" : item.ghost;
  const agreement =
    `${item.votes} of ${counted(DATA.seeds, "seed")} chose ${ghost} as the ghost class` +
    ` (${counted(item.hits, "hit")}).`;
  return element(
    "div",
    "facts",
    element(
      "p",
      "",
      element("span", `chip ${item.verdict}`, verdictName(item)),
      item.pWrong !== null && ` ${percent(item.pWrong)} chance of a wrong label`,
    ),
    named("Given label", item.label),
    suggests && named("Suggested", item.suggested, "other"),
    !twin && proposal && proposal !== item.suggested && named(role, proposal, "other"),
    !twin && !proposal && element("p", "", "No other class is suggested."),
    CLASSES.length > 2 && DATA.seeds > 0 && element("p", "muted", agreement),
    whereabouts(item),
    decisionChip(item),
  );
}

function examples(name, item, className) {
  const shown = (TYPICAL.get(name) ?? []).filter((example) => example !== item);
  return element(
    "div",
    "examples",
    element("h3", "", "Typical of ", element("b", className, name)),
    ...shown.map((example) => picture(example)),
    !shown.length && element("p", "muted", "No image of this class is sure enough to show."),
  );
}

function twinFacts(twin) {
  const about = [named("Its twin is labelled", twin.label), whereabouts(twin)];
  return element("div", "facts", ...about, decisionChip(twin));
}

function drawEvidence(shown) {
  const { item, proposal, twin } = shown;
  const rival = proposal ?? item.rival;
  $("evidence").classList.toggle("twins", Boolean(twin));
  $("evidence").replaceChildren(
    picture(item, "subject"),
    ...(twin ? [picture(twin, "subject"), facts(shown), twinFacts(twin)] : [facts(shown)]),
    examples(item.label, item, ""),
    rival === undefined ? "" : examples(rival, item, "other"),
  );
}

function drawActions(targets) {
  const many = targets.length > 1 && number(targets.length);
  const proposals = targets.map(({ proposal }) => proposal).filter((name) => name !== undefined);
  let accept = many ? `Accept ${counted(proposals.length, "suggestion")}` : "Accept";
  if (new Set(proposals).size === 1) {
    accept = `Relabel ${many ? `${number(proposals.length)} ` : ""}as ${proposals[0]}`;
  }
  const texts = {
    keep: many ? `Keep ${many} labels` : `Keep ${targets[0].item.label}`,
    accept,
    drop: many ? `Drop ${many}` : "Drop",
  };
  for (const [id, text] of Object.entries(texts)) $(id).title = $(id).lastChild.textContent = text;
  $("accept").disabled = !proposals.length;
  $("reset").disabled = !targets.some(({ item }) => decisions.has(item.id));
  $("undo").disabled = !undoSteps.length;
}

// The dialog that picks any class by typing part of its name.

const MATCHES_SHOWN = 60;

function chooseClass(likely, onChoice) {
  const [dialog, search, list] = [$("chooser"), $("search"), $("matches")];
  const ordered = [...new Set([...likely.filter((name) => name !== undefined), ...CLASSES])];
  const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  let [matches, at] = [[], 0];

  function pick(name) {
    dialog.close();
    search.blur(); // or the next key would still go to the closed dialog
    onChoice(name);
  }

  function draw() {
    const buttons = matches.slice(0, MATCHES_SHOWN).map((name, i) => {
      const button = element("button", i === at ? "first" : "", name);
      button.onclick = () => pick(name);
      return button;
    });
    const rest = matches.length - buttons.length;
    const remark = rest ? `${number(rest)} more: keep typing.` : !matches.length && "No such class.";
    list.replaceChildren(...buttons, remark ? element("p", "muted", remark) : "");
    buttons[at]?.scrollIntoView({ block: "nearest" });
  }

  search.oninput = () => {
    const typed = fold(search.value);
    const tests = [
      (name) => name === search.value,
      (name) => fold(name) === typed,
      (name) => fold(name).startsWith(typed),
      (name) => fold(name).includes(typed),
    ];
    matches = [...new Set(tests.flatMap((test) => ordered.filter(test)))];
    at = 0;
    draw();
  };
  search.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing || !matches.length) return;
    event.preventDefault();
    if (!step) return pick(matches[at]);
    at = Math.max(0, Math.min(at + step, matches.length - 1, MATCHES_SHOWN - 1));
    draw();
  };
  $("cancel").onclick = () => dialog.close();
  search.value = "";
  dialog.showModal();
  search.oninput();
}

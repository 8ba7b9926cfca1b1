// Elements are built from nodes and strings, never from markup, so users' names stay text.

const $ = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

function percent(chance) {
  if (chance > 0.99) return ">99%";
  return chance < 0.01 ? "<1%" : `${Math.round(100 * chance)}%`;
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

// Stored images are squashed to a square; this stretches one back to its own shape.
function picture(item, className = "") {
  const image = element("img");
  image.src = `data:image/webp;base64,${item.webp}`;
  image.alt = image.title = item.id;
  image.draggable = false;
  image.style.width = `${100 * Math.min(1, item.aspect)}%`;
  image.style.height = `${100 * Math.min(1, 1 / item.aspect)}%`;
  return element("div", `picture ${className}`, image);
}

let messageTimer;

// A problem stays until it is dismissed.
function say(text, { problem = false } = {}) {
  const box = $("message");
  box.firstElementChild.textContent = text;
  box.classList.toggle("problem", problem);
  box.hidden = false;
  clearTimeout(messageTimer);
  if (!problem) messageTimer = setTimeout(() => (box.hidden = true), 7000);
}

$("message").lastElementChild.onclick = () => ($("message").hidden = true);

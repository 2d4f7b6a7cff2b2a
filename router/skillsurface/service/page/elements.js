// Every string reaches the document as a text node, so a skill's text is never read as markup.

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const decimal = (chance) => chance.toFixed(2);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);
const holds = (query, ...texts) => query.toLowerCase().split(/\s+/).every((word) => texts.join("\n").toLowerCase().includes(word));

/** `spec` is a tag with classes, such as "span.chip.inline". */
function element(spec, properties, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  node.append(...present(children));
  return node;
}

const text = (spec, ...children) => element(spec, {}, ...children);
const chip = (word, kind = word) => text(`span.chip.${kind}`, word);
const fill = (id, ...children) => byId(id).replaceChildren(...present(children));
const idList = (ids) => ids.map((id, position) => [position > 0 && ", ", text("span.id", id)]);

/** `about` tells it from its namesakes, for screen readers and for `keepingPlace`. */
function button(label, about, onclick, properties = {}) {
  return element("button.small", { type: "button", ariaLabel: about ? `${label} ${about}` : label, onclick, ...properties }, label);
}

function meter(chance) {
  const bar = text("span.bar", element("span.inline", { style: `width: ${100 * chance}%` }));
  return element("span.meter", { title: "Confidence: the chance that this skill is right for the task" }, bar, decimal(chance));
}

/** Redraws without losing the keyboard's place, or the place in a text that scrolls. */
function keepingPlace(draw) {
  const label = document.activeElement.ariaLabel;
  const scrolled = [...document.querySelectorAll("pre[id]")].map(({ id, scrollTop }) => [id, scrollTop]);
  draw();
  for (const [id, top] of scrolled) byId(id)?.scrollTo({ top });
  if (label && document.activeElement === document.body) {
    [...document.querySelectorAll("[aria-label]")].find((node) => node.ariaLabel === label)?.focus({ preventScroll: true });
  }
}

function debounced(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

const TOAST_MS = 5000;
const clearToast = debounced(() => fill("toast"), TOAST_MS);

function toast(message) {
  fill("toast", message);
  clearToast();
}

// Elements and numbers. Text only ever enters the page as text nodes and attribute values.
/* exported html, svg, card, section, tile, meter, legend, series, shorten, isNumber, count, decimal, duration, bytes */

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== false && child !== undefined) element.append(child);
  }
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const card = (title, ...children) => html("div", {class: "card"}, title ? html("h3", {}, title) : null, children);

// Nothing, if there are no cards.
function section(id, title, cards, layout = "") {
  const present = cards.filter(Boolean);
  if (present.length === 0) return null;
  const columns = layout || (present.length % 4 === 0 ? "even" : "");
  return html("section", {id}, html("h2", {}, title), html("div", {class: `cards ${columns}`}, present));
}

const tile = (name, value, kind = "") => html("div", {class: `tile ${kind}`}, html("span", {}, name), html("b", {}, value));
const meter = (...shares) => html("div", {class: "meter"}, shares.map(share => html("span", {style: `width:${100 * share}%`})));
const series = index => `var(--s${index % 8})`;
const shorten = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);
const legend = entries => html("div", {class: "legend"},
  entries.map(([name, colour]) => html("span", {title: name}, html("i", {style: `background:${colour}`}), shorten(name, 28))));

const isNumber = value => typeof value === "number" && Number.isFinite(value);
const count = (value, noun) =>
  value.toLocaleString("en-US") + (noun ? ` ${noun}${value === 1 ? "" : "s"}` : "");

function decimal(value) {
  if (!isNumber(value)) return "–";
  const size = Math.abs(value);
  if (size !== 0 && (size >= 1e9 || size < 1e-4)) return value.toExponential(2);
  return size >= 1000 ? count(Math.round(value)) : value.toFixed(size >= 10 ? 2 : 4);
}

function duration(seconds) {
  if (!isNumber(seconds)) return "–";
  if (seconds < 59.5) return `${seconds.toFixed(seconds < 10 ? 2 : 0)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

function bytes(size) {
  if (!size) return "–";
  const power = Math.min(4, Math.floor(Math.log2(size) / 10));
  return `${(size / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

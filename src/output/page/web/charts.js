// Axes, and the few kinds of chart that the page is made of.
/* global svg, isNumber, shorten */
/* exported extent, numberAxis, labelAxis, plot, curve, dots, heatMap */

function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (isNumber(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return low <= high ? [low, high] : [0, 1];
}

function tickText(value) {
  const size = Math.abs(value);
  for (const [unit, letter] of [[1e9, "G"], [1e6, "M"], [1e3, "k"]]) {
    if (size >= 10 * unit && size < 1e13) return `${Number((value / unit).toPrecision(6))}${letter}`;
  }
  const short = Number(value.toPrecision(6));
  return size !== 0 && (size < 1e-4 || size >= 1e13) ? short.toExponential() : String(short);
}

function roundTicks(low, high, leastStep) {
  const rough = (high - low) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(leastStep, power * [1, 2, 5, 10].find(factor => factor * power >= rough * 0.99));
  const first = Math.ceil(low / step);
  return Array.from({length: Math.max(0, Math.floor(high / step) - first + 1)}, (_, i) => (first + i) * step);
}

// An axis maps a value to a share of its length, and has ticks as [value, text].
function numberAxis(name, [low, high], {log = false, margin = 0.05, whole = false} = {}) {
  const warp = log ? Math.log10 : value => value;
  const room = (warp(high) - warp(low)) * margin || (high > low ? 0 : Math.abs(warp(low)) * 0.05 || 1);
  const [from, to] = [warp(low) - room, warp(high) + room];
  const ticks = log ? roundTicks(from, to, 1).map(power => 10 ** power) : roundTicks(from, to, whole ? 1 : 0);
  return {name, share: value => (warp(value) - from) / (to - from), ticks: ticks.map(value => [value, tickText(value)])};
}

// Its values are positions among the labels.
function labelAxis(name, labels) {
  const room = 36; // letters along the axis
  const longest = Math.min(6, extent(labels.map(label => label.length))[1]);
  const every = Math.max(1, Math.ceil((labels.length * (longest + 1)) / room));
  const letters = Math.floor((room * every) / labels.length);
  return {
    name,
    share: position => (position + 0.5) / labels.length,
    ticks: labels.map((label, i) => [i, shorten(label, letters)]).filter(([i]) => i % every === 0),
  };
}

// `marks(x, y)` draws the content, given the two maps from values to pixels.
function plot(across, up, marks, {width = 360, height = 240, left = 62} = {}) {
  const [top, right, bottom] = [8, width - 12, height - 36];
  const x = value => +(left + across.share(value) * (right - left)).toFixed(1);
  const y = value => +(bottom - up.share(value) * (bottom - top)).toFixed(1);
  return svg("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${up.name} by ${across.name}`},
    up.ticks.map(([value, text]) => [
      svg("line", {class: "rule", x1: left, x2: right, y1: y(value), y2: y(value)}),
      svg("text", {x: left - 6, y: y(value) + 4, "text-anchor": "end"}, text)]),
    across.ticks.map(([value, text]) => svg("text", {x: x(value), y: bottom + 15, "text-anchor": "middle"}, text)),
    svg("text", {x: (left + right) / 2, y: height - 4, "text-anchor": "middle"}, shorten(across.name, 60)),
    svg("text", {transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle"}, shorten(up.name, 34)),
    marks(x, y));
}

const areNumbers = ([a, b]) => isNumber(a) && isNumber(b);

// Round dots of no length, all in one element, so that thousands stay light.
const dots = (points, x, y, colour, size = 6, opacity = 1) => svg("path", {
  d: points.filter(areNumbers).map(([a, b]) => `M${x(a)} ${y(b)}h0`).join(""),
  style: `stroke:${colour}`, "stroke-width": size, "stroke-linecap": "round", opacity});

const curve = (points, x, y, colour) => (points.length === 1 ? dots(points, x, y, colour) : svg("polyline", {
  class: "curve", style: `stroke:${colour}`, points: points.filter(areNumbers).map(([a, b]) => `${x(a)},${y(b)}`).join(" ")}));

// `cellAt(column, row)` gives null, or a `shade` from 0 to 1, a `text`, and a `hint`.
function heatMap(across, down, cellAt) {
  const [width, height, left, bottom] = [360, 240, 78, 204];
  const [wide, high] = [(width - left) / across.labels.length, bottom / down.labels.length];
  const cells = down.labels.map((_, row) => across.labels.map((__, column) => {
    const cell = cellAt(column, row);
    if (!cell) return null;
    const [x, y] = [left + column * wide, row * high];
    const hasRoom = wide > 7 * cell.text.length + 3 && high > 13;
    return svg("g", {}, svg("title", {}, cell.hint),
      svg("rect", {x, y, width: wide - 1, height: high - 1, rx: 2, style: "fill:var(--accent)", opacity: 0.07 + 0.93 * cell.shade}),
      hasRoom && svg("text", {x: x + wide / 2, y: y + high / 2 + 3, "text-anchor": "middle",
        class: cell.shade > 0.68 ? "reversed" : "ink"}, cell.text));
  }));
  const every = Math.ceil(12 / high);
  return svg("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${down.name} by ${across.name}`}, cells,
    down.labels.map((label, row) => row % every === 0 &&
      svg("text", {x: left - 6, y: (row + 0.5) * high + 3, "text-anchor": "end"}, shorten(label, 9))),
    labelAxis("", across.labels).ticks.map(([column, text]) =>
      svg("text", {x: left + (column + 0.5) * wide, y: bottom + 15, "text-anchor": "middle"}, text)),
    svg("text", {x: (left + width) / 2, y: height - 4, "text-anchor": "middle"}, across.name),
    svg("text", {transform: `translate(11 ${bottom / 2}) rotate(-90)`, "text-anchor": "middle"}, down.name));
}

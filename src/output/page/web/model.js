// The final model: how it learned, how it does on the test rows, and what it goes by.
/* global html, svg, card, section, legend, series, shorten, count, decimal, extent, numberAxis, plot, curve, dots, heatMap */
/* exported featurePlot, modelSection, featureSection */

function historyCard(history, metric) {
  const sides = [["training", metric.train, series(1)], ["validation", metric.validation, series(0)]]
    .filter(([, values]) => values.length > 0);
  const across = numberAxis("round", extent(history.rounds), {whole: true});
  const up = numberAxis(metric.name, extent(sides.flatMap(([, values]) => values)));
  return card("Learning curve",
    plot(across, up, (x, y) => sides.map(([, values, colour]) =>
      curve(values.map((value, i) => [history.rounds[i], value]), x, y, colour))),
    legend(sides.map(([name, , colour]) => [name, colour])));
}

const shareAxis = name => numberAxis(name, [0, 1], {margin: 0.02});
const diagonal = (x, y, low, high) => svg("line", {class: "guide", x1: x(low), y1: y(low), x2: x(high), y2: y(high)});

// A curve's points are [false positive rate, recall, precision, threshold].
function curveCards(search, curves) {
  if (curves.length === 0) return [];
  const names = () => legend(curves.map((each, i) => [`class ${search.classes[each.class]}`, series(i)]));
  const lines = (x, y, pick) => curves.map((each, i) => curve(each.points.map(pick), x, y, series(i)));
  return [
    card("ROC, on the test rows", plot(shareAxis("false positive rate"), shareAxis("true positive rate"),
      (x, y) => [diagonal(x, y, 0, 1), lines(x, y, point => point)]), names()),
    card("Precision and recall", plot(shareAxis("recall"), shareAxis("precision"),
      (x, y) => lines(x, y, point => point.slice(1))), names())];
}

// A point is [threshold, precision, recall].
function thresholdCard(search) {
  if (search.task !== "binary") return null;
  const isOutOfFold = search.by_threshold.length > 0;
  const points = isOutOfFold ? search.by_threshold
    : search.test.curves.flatMap(each => each.points.map(([, recall, precision, threshold]) => [threshold, precision, recall]));
  if (points.length === 0) return null;
  return card(`By threshold, ${isOutOfFold ? "out of fold" : "on the test rows"}`,
    plot(shareAxis("threshold"), shareAxis(""), (x, y) => [
      svg("line", {class: "guide", x1: x(search.threshold), x2: x(search.threshold), y1: y(0), y2: y(1)}),
      [1, 2].map(side => curve(points.map(point => [point[0], point[side]]), x, y, series(side - 1)))]),
    legend([["precision", series(0)], ["recall", series(1)]]));
}

function confusionCard(search, {classes, weights}) {
  if (classes.length === 0) return null;
  const labels = classes.map(index => (index < 0 ? "(others)" : search.classes[index]));
  const rowOf = row => weights.slice(row * labels.length, (row + 1) * labels.length);
  return card("Confusion matrix", heatMap({name: "predicted", labels}, {name: "actual", labels}, (column, row) => {
    const weight = rowOf(row)[column];
    const text = weight >= 10 || weight === 0 ? count(Math.round(weight)) : String(Number(weight.toPrecision(2)));
    const shade = weight / (rowOf(row).reduce((a, b) => a + b) || 1);
    return {text, shade, hint: `${labels[row]} taken for ${labels[column]}: ${text}`};
  }));
}

// A cell is [actual, predicted, rows].
function densityCard(cells) {
  if (cells.length === 0) return null;
  const range = extent(cells.flatMap(cell => cell.slice(0, 2)));
  const most = extent(cells.map(cell => cell[2]))[1];
  const level = cell => (most > 1 ? Math.round((4 * Math.log(cell[2])) / Math.log(most)) : 2);
  return card("Predicted against actual, on the test rows", plot(numberAxis("actual", range), numberAxis("predicted", range),
    (x, y) => [[0, 1, 2, 3, 4].map(i => dots(cells.filter(cell => level(cell) === i), x, y, series(0), 4, 0.4 + 0.15 * i)),
      diagonal(x, y, ...range)]));
}

// Each line is a name and its points.
function objectiveCard(chart) {
  if (!chart) return null;
  const range = side => extent(chart.lines.flatMap(([, points]) => points.map(point => point[side])));
  return card(chart.title, plot(numberAxis(chart.across, range(0)), numberAxis(chart.up, range(1)),
    (x, y) => chart.lines.map(([, points], i) => [curve(points, x, y, series(i)), dots(points, x, y, series(i))])),
  legend(chart.lines.map(([name], i) => [name, series(i)])));
}

function modelSection(search) {
  const {history, test} = search;
  return section("model", "The final model", [
    objectiveCard(test.chart), ...curveCards(search, test.curves), thresholdCard(search),
    confusionCard(search, test.confusion), densityCard(test.density),
    ...history.metrics.map(metric => historyCard(history, metric))]);
}

// One line for each feature, the first on top.
function featurePlot(features, across, marks) {
  const ticks = features.map((feature, line) => [line, shorten(feature.name, 24)]);
  const up = {name: "", share: line => 1 - (line + 0.5) / features.length, ticks};
  return plot(across, up, marks, {width: 560, height: 44 + 24 * features.length, left: 160});
}

function importanceCard(features) {
  const across = numberAxis("mean |SHAP|", [0, 1.04 * extent(features.map(feature => feature.mean_abs_shap))[1] || 1], {margin: 0});
  return card("Importance", featurePlot(features, across, (x, y) => features.map((feature, line) =>
    svg("rect", {x: x(0), y: y(line) - 8, width: x(feature.mean_abs_shap || 0) - x(0), height: 16, rx: 3, style: "fill:var(--accent)"},
      svg("title", {}, `${feature.name}: gain ${decimal(feature.total_gain)} in ${count(feature.splits, "split")}`)))));
}

// Points that would cover each other fan out from their line.
function swarm(feature, line, x) {
  const taken = new Map();
  const placed = feature.shap.map((value, row) => {
    const column = Math.round(x(value) / 3);
    const height = taken.get(column) || 0;
    taken.set(column, height + 1);
    return [value, (height % 2 ? -1 : 1) * Math.ceil(height / 2), feature.levels[row]];
  });
  const step = Math.min(0.09, 0.72 / extent(taken.values())[1]);
  return placed.map(([value, height, level]) => [value, line + height * step, level]);
}

// A level runs from 0 for a feature's low values to 8 for its high ones; -1 is missing, or a category.
function shapCard(search) {
  const features = search.features;
  const colour = level => (level < 0 ? "var(--soft)" : `color-mix(in srgb, var(--high) ${12.5 * level}%, var(--low))`);
  const across = numberAxis(`SHAP value, in ${search.shap_unit}`, extent([0, ...features.flatMap(feature => feature.shap)]));
  return card(`SHAP values of ${count(features[0].shap.length, "training row")}`, featurePlot(features, across, (x, y) => {
    const points = features.flatMap((feature, line) => swarm(feature, line, x));
    return [svg("line", {class: "guide", x1: x(0), x2: x(0), y1: y(-0.5), y2: y(features.length - 0.5)}),
      [-1, 4, 3, 5, 2, 6, 1, 7, 0, 8].map(level => dots(points.filter(point => point[2] === level), x, y, colour(level), 4, 0.85))];
  }), html("div", {}, legend([["low value", colour(0)], ["high value", colour(8)], ["missing, or a category", colour(-1)]])));
}

function featureSection(search) {
  if (search.features.length === 0) return null;
  return section("features", "Features", [importanceCard(search.features), shapCard(search)], "wide");
}

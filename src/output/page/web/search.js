// The winner, the leaderboard, and scores against parameters.
/* global html, svg, card, section, tile, legend, series, isNumber, count, decimal, duration, table, recall, remember */
/* global extent, numberAxis, labelAxis, plot, curve, dots, heatMap */
/* exported parameterScale, winnerSection, leaderboardSection, parameterSection */

const valueText = value => (value === null ? "–" : value);
const valueKey = value => (value !== null && value !== "" && isNumber(Number(value)) ? Number(value) : value);

function winnerSection(report, search) {
  const winner = search.candidates.find(candidate => candidate.index === search.best);
  const scoreTiles = (side, scores) => scores.map(([name, value]) => tile(`${side} ${name}`, decimal(value)));
  const scores = [
    winner && tile(`cross-validated ${search.scorers[0]}`, `${decimal(winner.means[0])} ± ${decimal(winner.deviation)}`, "lead"),
    scoreTiles("test", search.test_scores),
    search.test_scores.length === 0 && scoreTiles("validation", search.validation_scores),
    isNumber(search.oob_score) && tile("out-of-bag score", decimal(search.oob_score)),
    isNumber(search.best_iteration) && tile("best round", count(search.best_iteration + 1)),
  ].flat().filter(Boolean);
  const parameters = winner ? report.parameters.map((name, i) => winner.values[i] !== null && tile(name, winner.values[i])) : [];
  const rows = ["train", "validation", "test", "left_out"].filter(side => search.rows[side] > 0)
    .map(side => `${count(search.rows[side])} ${side.replace("_", " ")}`);
  const title = !search.scorers.length ? "The fit" : search.status === "done" ? "The winner" : "The best so far";
  return section("winner", search.name ? `${title}: ${search.name}` : title, [card(null,
    parameters.some(Boolean) && html("div", {class: "tiles"}, parameters),
    scores.length > 0 && html("div", {class: "tiles"}, scores),
    search.failure && html("p", {class: "failed"}, search.failure),
    search.advice.map(advice => html("p", {class: "warning"}, advice)),
    html("p", {class: "note"}, `${search.task}; rows: ${rows.join(", ")}`))], "wide");
}

// One dot for each fold, on a scale that all rows share. The poorest candidates fall off its low end.
function foldSpread(candidate, [low, high]) {
  const x = score => 5 + 140 * Math.max(0, high > low ? (score - low) / (high - low) : 0.5);
  const [from, to] = extent(candidate.folds);
  if (!isNumber(candidate.means[0])) return "";
  return svg("svg", {viewBox: "0 0 150 14"}, svg("title", {}, candidate.folds.map(decimal).join(", ")),
    svg("line", {x1: x(from), x2: x(to), y1: 7, y2: 7, style: "stroke:var(--accent)", opacity: 0.35}),
    dots(candidate.folds.map(score => [score, 7]), x, y => y, "var(--accent)", 5, 0.65),
    svg("rect", {class: "ink", x: x(candidate.means[0]) - 1, y: 1, width: 2, height: 12}));
}

function leaderboardSection(report, search) {
  const candidates = search.candidates;
  if (candidates.length === 0) return null;
  const scale = extent(candidates.slice(0, Math.min(100, Math.max(15, candidates.length / 2))).flatMap(candidate => candidate.folds));
  const numbers = (name, key, show = decimal, highFirst = true) => ({name, key, highFirst, show: row => show(key(row))});
  const has = field => candidates.some(candidate => candidate[field]);
  const columns = [
    numbers("rank", row => row.rank, count, false),
    ...report.parameters.map((name, i) => ({name, key: row => valueKey(row.values[i]), show: row => valueText(row.values[i])})),
    numbers(search.scorers[0], row => row.means[0]),
    numbers("std", row => row.deviation, decimal, false),
    {name: "folds", key: row => extent(row.folds)[0], highFirst: true, show: row => foldSpread(row, scale)},
    ...search.scorers.slice(1).map((name, i) => numbers(name, row => row.means[i + 1])),
    has("train") && numbers("train", row => row.train),
    has("rounds") && numbers(report.model_type === "forest" ? "trees" : "rounds", row => row.rounds, rounds => count(Math.round(rounds))),
    numbers("fit time", row => row.seconds, duration, false),
    has("failure") && {name: "failure", isText: true, key: row => row.failure},
  ].filter(Boolean);
  const left = search.finished - candidates.length;
  return section("leaderboard", "Leaderboard", [card(null,
    table("candidates", columns, candidates, {pageRows: 10, isMarked: row => row.index === search.best}),
    html("p", {class: "note"},
      `${count(search.finished)} of ${count(report.candidates, "candidate")} scored, on ${count(search.folds, "fold")}. `,
      left > 0 && `The ${count(left)} poorest are left out of this page; cv_results.csv has all.`))], "wide");
}

// A parameter's values on an axis. Many numbers lie on a line, and are grouped into `labels` for a heat map.
function parameterScale(report, candidates, index) {
  const name = report.parameters[index];
  const values = [...new Set(candidates.map(candidate => valueText(candidate.values[index])))];
  const order = text => (isNumber(valueKey(text)) ? Number(text) : Infinity);
  values.sort((a, b) => order(a) - order(b) || a.localeCompare(b));
  if (values.length <= 12 || !values.every(text => isNumber(order(text)))) {
    const places = new Map(values.map((text, place) => [text, place]));
    const place = candidate => places.get(valueText(candidate.values[index]));
    return {name, labels: values, axis: labelAxis(name, values), at: place, group: place, isListed: true};
  }
  const [low, high] = extent(values.map(Number));
  const log = low > 0 && high / low > 50 && Number(values[values.length >> 1]) < high / 4;
  const groups = 8;
  const bare = numberAxis(name, [low, high], {log, margin: 0});
  const middle = share => (log ? low * (high / low) ** share : low + share * (high - low));
  const at = candidate => Number(candidate.values[index]);
  return {
    name, at, axis: numberAxis(name, [low, high], {log}),
    labels: Array.from({length: groups}, (_, i) => String(Number(middle((i + 0.5) / groups).toPrecision(2)))),
    group: candidate => Math.min(groups - 1, Math.floor(groups * bare.share(at(candidate)))),
  };
}

// The best candidate of each group. Candidates come ranked.
function bestBy(candidates, groupOf) {
  const best = new Map();
  for (const candidate of candidates) if (!best.has(groupOf(candidate))) best.set(groupOf(candidate), candidate);
  return best;
}

function parameterCard(search, candidates, scale) {
  const best = [...bestBy(candidates, scale.group).values()].sort((a, b) => scale.at(a) - scale.at(b));
  const hasTrain = best.some(candidate => isNumber(candidate.train));
  const points = (list, score) => list.map(candidate => [scale.at(candidate), score(candidate)]);
  const mean = candidate => candidate.means[0];
  const range = extent([...candidates.map(mean), ...best.map(candidate => candidate.train)]);
  return card(scale.name, plot(scale.axis, numberAxis(search.scorers[0], range), (x, y) => [
    dots(points(candidates, mean), x, y, "var(--soft)", candidates.length > 500 ? 2.5 : 5, 0.4),
    hasTrain && curve(points(best, candidate => candidate.train), x, y, series(1)),
    curve(points(best, mean), x, y, series(0)),
    dots(points(candidates.slice(0, 1), mean), x, y, series(0), 10)]),
  legend([["a candidate", "var(--soft)"], ["the best", series(0)], ...(hasTrain ? [["its training score", series(1)]] : [])]));
}

function pairCard(candidates, scales) {
  const pairs = scales.flatMap((first, i) => scales.slice(i + 1).map(second => [first, second]))
    .filter(pair => pair.every(scale => scale.labels.length <= 40));
  if (pairs.length === 0) return null;
  const holder = html("div");
  function draw(index) {
    const [across, down] = pairs[index] || pairs[0];
    const best = bestBy(candidates, candidate => `${across.group(candidate)} ${down.group(candidate)}`);
    const [low, high] = extent([...best.values()].map(candidate => candidate.means[0]));
    holder.replaceChildren(heatMap(across, down, (column, row) => {
      const found = best.get(`${column} ${row}`);
      if (!found) return null;
      const text = decimal(found.means[0]);
      const hint = `${across.name} ${across.labels[column]}, ${down.name} ${down.labels[row]}: ${text}`;
      return {text, hint, shade: high > low ? ((found.means[0] - low) / (high - low)) ** 2 : 1};
    }));
  }
  const change = event => {
    remember("pair", event.target.selectedIndex);
    draw(event.target.selectedIndex);
  };
  draw(recall("pair", 0));
  return card("The best score of each pair", holder, pairs.length > 1 && html("div", {class: "controls"},
    html("select", {change, "aria-label": "Pair of parameters"}, pairs.map(([a, b], i) =>
      html("option", {selected: i === recall("pair", 0)}, `${a.name} × ${b.name}`)))));
}

function parameterSection(report, search) {
  const candidates = search.candidates.filter(candidate => isNumber(candidate.means[0]));
  const scales = report.parameters.map((_, index) => parameterScale(report, candidates, index))
    .filter(scale => scale.labels.length > 1 && !(report.strategy === "auto" && scale.name === "random_state"));
  return section("parameters", "Parameters",
    [...scales.map(scale => parameterCard(search, candidates, scale)), pairCard(candidates, scales)]);
}

// How a search went: its best score over time, which parameters mattered, and its ensemble.
/* global svg, card, section, series, isNumber, count, decimal, table, numberAxis, plot, curve, dots */
/* global parameterScale, featurePlot */
/* exported tuningSection */

function progressCard(search, candidates) {
  const points = [];
  const steps = [];
  let seconds = 0;
  for (const candidate of [...candidates].sort((a, b) => a.index - b.index)) {
    seconds += candidate.seconds * search.folds;
    points.push([seconds, candidate.means[0]]);
    const best = steps.length > 0 ? steps[steps.length - 1][1] : candidate.means[0];
    steps.push([seconds, best], [seconds, Math.max(best, candidate.means[0])]);
  }
  // The poorest would flatten the rest.
  const low = candidates[Math.floor(0.8 * (candidates.length - 1))].means[0];
  const shown = list => list.filter(point => point[1] >= low);
  return card("The best score over time", plot(numberAxis("seconds of fitting, summed over the fits", [0, seconds]),
    numberAxis(search.scorers[0], [low, candidates[0].means[0]]),
    (x, y) => [dots(shown(points), x, y, "var(--soft)", 5, 0.5), curve(shown(steps), x, y, series(0))]));
}

// The share of the variance of the candidates' ranks that a parameter's value explains, less that of chance.
function explainedShare(candidates, scale) {
  const groups = new Map();
  const middle = (candidates.length - 1) / 2;
  candidates.forEach((candidate, place) => {
    const group = scale.isListed ? scale.group(candidate) : scale.group(candidate) >> 1;
    const [sum, size] = groups.get(group) || [0, 0];
    groups.set(group, [sum + place - middle, size + 1]);
  });
  const total = candidates.reduce((sum, _, place) => sum + (place - middle) ** 2, 0);
  const between = [...groups.values()].reduce((all, [sum, size]) => all + sum * sum / size, 0);
  const free = candidates.length - groups.size;
  return free > 0 ? Math.max(0, 1 - (1 - between / total) * (candidates.length - 1) / free) : 0;
}

function mattersCard(report, candidates) {
  const unsearched = report.strategy === "auto" ? ["random_state", "n_estimators", "early_stopping_rounds"] : [];
  const shares = report.parameters.map((_, index) => parameterScale(report, candidates, index))
    .filter(scale => scale.labels.length > 1 && !unsearched.includes(scale.name))
    .map(scale => ({name: scale.name, share: explainedShare(candidates, scale)})).sort((a, b) => b.share - a.share);
  if (shares.length < 2) return null;
  const across = numberAxis("share of the ranking that it explains", [0, 1], {margin: 0});
  return card("Which parameters mattered", featurePlot(shares, across, (x, y) => shares.map(({share}, line) =>
    svg("rect", {x: x(0), y: y(line) - 8, width: x(share) - x(0), height: 16, rx: 3, style: "fill:var(--accent)"}))));
}

function ensembleCard(search) {
  if (!search.ensemble) return null;
  const scoreOf = member => (search.candidates.find(candidate => candidate.index === member.index) || {means: [null]}).means[0];
  const columns = [
    {name: "candidate", key: member => member.index},
    {name: "weight", highFirst: true, key: member => member.weight, show: member => member.weight.toFixed(2)},
    {name: "models", highFirst: true, key: member => member.models, show: member => count(member.models)},
    {name: search.scorers[0], highFirst: true, key: scoreOf, show: member => decimal(scoreOf(member))}];
  return card(`The ensemble, with an estimated ${search.scorers[0]} of ${decimal(search.ensemble.score)}`,
    table("members", columns, search.ensemble.members, {pageRows: 12}));
}

function tuningSection(report, search) {
  const candidates = search.candidates.filter(candidate => isNumber(candidate.means[0]));
  const isLong = candidates.length >= 5 && ["auto", "random"].includes(report.strategy);
  return section("tuning", "Tuning",
    [isLong && progressCard(search, candidates), isLong && mattersCard(report, candidates), ensembleCard(search)]);
}

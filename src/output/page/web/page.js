// The job's state, its searches and its ranks; and the page as a whole.
/* global html, card, section, tile, meter, legend, series, isNumber, count, decimal, duration, bytes, table, recall, remember */
/* global tuningSection, winnerSection, leaderboardSection, parameterSection, modelSection, featureSection */

const report = JSON.parse(document.getElementById("data").textContent);
const isRunning = report.status === "running";

function progressLines() {
  const silence = Date.now() / 1000 - report.written_at;
  const isQuiet = silence > Math.max(120, 5 * report.refresh_seconds);
  return [
    meter(report.fraction),
    html("p", {id: "progress"}, `${report.stage}: ${Math.floor(100 * report.fraction)} %`,
      report.fits > 0 && `, ${count(report.fits_done)} of ${count(report.fits, "fit")}`,
      isNumber(report.seconds_left) && `, about ${duration(report.seconds_left)} left`),
    isQuiet && html("p", {class: "warning"},
      `Nothing new for ${duration(silence)}. The job may be in a long step, or it may have been killed.`)];
}

function header() {
  const facts = [report.model_type, report.strategy && `${report.strategy} search of ${count(report.candidates, "candidate")}`,
    `${count(report.rank_count, "rank")} of ${count(report.threads, "thread")}`, duration(report.seconds),
    `coppice ${report.version}`];
  const notices = [report.ending && html("p", {class: report.status}, report.ending),
    ...report.warnings.map(warning => html("p", {class: "warning"}, warning))].filter(Boolean);
  return html("header", {},
    html("div", {class: "heading"}, html("h1", {}, report.title),
      html("span", {id: "state", class: `state ${report.status}`}, report.status)),
    html("p", {class: "soft"}, facts.filter(Boolean).join(" · ")),
    isRunning && progressLines(), notices.length > 0 && card(null, notices));
}

function searchesSection(chosen) {
  if (report.searches.length < 2) return null;
  const open = search => () => {
    remember("search", report.searches.indexOf(search));
    remember("candidates-page", 0);
    draw();
  };
  const score = (name, key) => ({name, key, highFirst: true, show: search => decimal(key(search))});
  const best = search => search.candidates.find(candidate => candidate.index === search.best);
  const test = search => (search.test_scores[0] || [null, null]);
  const columns = [
    {name: "#", key: search => report.searches.indexOf(search) + 1},
    {name: "search", isText: true, key: search => search.name, show: search => html("button", {click: open(search)}, search.name)},
    {name: "state", isText: true, key: search => search.status},
    {name: "rows", highFirst: true, key: search => search.rows.train, show: search => count(search.rows.train)},
    {name: "scorer", isText: true, key: search => search.scorers[0] || test(search)[0] || ""},
    score("cross-validated", search => (best(search) ? best(search).means[0] : null)),
    score("test", search => test(search)[1]),
  ];
  return section("searches", "Searches", [card(null,
    table("search-list", columns, report.searches, {pageRows: 10, isMarked: search => search === chosen}))], "wide");
}

function rankSection() {
  if (report.ranks.length === 0) return null;
  const sizes = (name, field) => ({name, highFirst: true, key: rank => rank[field], show: rank => bytes(rank[field])});
  const times = (name, field) => ({name, highFirst: true, key: rank => rank[field], show: rank => duration(rank[field])});
  const busy = rank => rank.computing / (rank.computing + rank.waiting || 1);
  const columns = [
    {name: "rank", key: rank => rank.rank},
    {name: "host", isText: true, key: rank => rank.host},
    {name: "device", isText: true, key: rank => rank.device},
    !isRunning && {name: "rows", highFirst: true, key: rank => rank.rows, show: rank => (rank.rows ? count(rank.rows) : "–")},
    !isRunning && sizes("peak memory", "peak_memory"),
    report.ranks.some(rank => rank.gpu_peak_memory) && sizes("GPU peak", "gpu_peak_memory"),
    !isRunning && times("computing", "computing"),
    !isRunning && times("waiting", "waiting"),
    !isRunning && {name: "share", key: busy, show: rank => (isNumber(rank.waiting) ? meter(busy(rank), 1 - busy(rank)) : "–")},
  ].filter(Boolean);
  const phases = report.phases.filter(([, seconds]) => seconds > 0).map(([name, seconds]) => tile(name, duration(seconds)));
  return section("ranks", "Ranks", [card(null, table("rank-list", columns, report.ranks, {pageRows: 16}),
    !isRunning && legend([["computing", series(0)], ["communicating or waiting", series(1)]]),
    phases.length > 0 && html("p", {}, html("div", {class: "tiles"}, phases)))], "wide");
}

function draw() {
  const active = Math.max(0, report.searches.findIndex(search => search.status === "running"));
  const search = report.searches[recall("search", active)] || report.searches[0];
  const parts = [header(), searchesSection(search)];
  if (search) {
    parts.push(winnerSection(report, search), tuningSection(report, search), leaderboardSection(report, search),
      parameterSection(report, search), modelSection(search), featureSection(search));
  }
  document.getElementById("page").replaceChildren(...[...parts, rankSection()].filter(Boolean));
}

document.title = `${isRunning ? `${Math.floor(100 * report.fraction)} %` : report.status} · ${report.title}`;
draw();
if (isRunning) setTimeout(() => location.reload(), 1000 * report.refresh_seconds);

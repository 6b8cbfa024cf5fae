// A table that sorts and pages. What the reader chose lives in the address, so it outlasts a reload.
/* global html, count */
/* exported table, recall, remember */

const choices = new URLSearchParams(location.hash.slice(1));
const recall = (name, fallback) => (choices.has(name) ? Number(choices.get(name)) || 0 : fallback);

function remember(name, value) {
  choices.set(name, value);
  history.replaceState(null, "", `#${choices}`);
}

// Blanks go last, whichever way the rest runs.
function compareKeys(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  if (typeof a === "number" && typeof b === "number") return direction * (a - b);
  return direction * String(a).localeCompare(String(b), "en", {numeric: true});
}

// A column has a name, `key(row)` to sort by, and optionally `show(row)`, `isText` and `highFirst`.
function table(id, columns, rows, {pageRows = 15, isMarked = () => false} = {}) {
  const holder = html("div", {id});
  const pages = Math.ceil(rows.length / pageRows);
  const choose = changes => () => {
    for (const [name, value] of Object.entries(changes)) remember(`${id}-${name}`, value);
    draw();
  };

  function header(column, index, sorted, direction) {
    const next = index === sorted ? -direction : column.highFirst ? -1 : 1;
    const order = direction > 0 ? "ascending" : "descending";
    return html("th", {class: column.isText ? "text" : null, "aria-sort": index === sorted ? order : null},
      html("button", {click: choose({column: index, direction: next, page: 0})},
        column.name, index === sorted ? (direction > 0 ? " ▲" : " ▼") : ""));
  }

  function cell(column, row) {
    const content = column.show ? column.show(row) : String(column.key(row));
    return html("td", column.isText ? {class: "text", title: column.key(row)} : {}, content);
  }

  function draw() {
    const sorted = Math.min(recall(`${id}-column`, 0), columns.length - 1);
    const direction = recall(`${id}-direction`, 1);
    const page = Math.min(recall(`${id}-page`, 0), pages - 1);
    const key = columns[sorted].key;
    const first = page * pageRows;
    const shown = [...rows].sort((a, b) => compareKeys(key(a), key(b), direction)).slice(first, first + pageRows);
    const body = shown.map(row =>
      html("tr", {class: isMarked(row) ? "marked" : null}, columns.map(column => cell(column, row))));
    holder.replaceChildren(html("div", {class: "scroll"}, html("table", {},
      html("thead", {}, html("tr", {}, columns.map((column, index) => header(column, index, sorted, direction)))),
      html("tbody", {}, body))));
    if (pages < 2) return;
    holder.append(html("div", {class: "controls"},
      html("button", {click: choose({page: page - 1}), disabled: page === 0}, "Previous"),
      html("button", {click: choose({page: page + 1}), disabled: page === pages - 1}, "Next"),
      html("span", {class: "note"}, `${count(first + 1)} to ${count(first + shown.length)} of ${count(rows.length)}`)));
  }

  draw();
  return holder;
}

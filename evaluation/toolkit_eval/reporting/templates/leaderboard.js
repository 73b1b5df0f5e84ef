// The address holds the whole view, as in ?suite=scale-v1&given=model&sort=agent, so that it can be shared.
const menus = Object.fromEntries(["suite", "scenario", "given"].map(id => [id, document.getElementById(id)]));
const sections = [...document.querySelectorAll("section")];
const ranked = new Map(sections.map(section => [section, [...section.querySelector("tbody").rows]]));

function go(changes) {
  const view = new URLSearchParams(location.search);
  for (const [key, value] of Object.entries(changes)) value ? view.set(key, value) : view.delete(key);
  history.pushState(null, "", `?${view}`);
  show();
}

function show() {
  const view = new URLSearchParams(location.search);
  choose(menus.suite, view.get("suite"));
  const parts = sections.filter(section => section.dataset.suite === menus.suite.value);
  menus.scenario.replaceChildren(...parts.map(({dataset}) => new Option(dataset.scenario || "all", dataset.scenario)));
  choose(menus.scenario, view.get("scenario"));
  choose(menus.given, view.get("given"));
  const shown = parts[menus.scenario.selectedIndex];
  for (const section of sections) section.hidden = section !== shown;
  filter(shown, menus.given.value);
  sort(shown, view.get("sort"), view.get("order") === "descending");
}

function choose(menu, value) {
  menu.selectedIndex = Math.max([...menu.options].findIndex(option => option.value === value), 0);
}

function filter(section, given) {
  for (const row of section.querySelectorAll("tbody tr")) row.hidden = given !== "" && row.dataset.given !== given;
  const hidden = ranked.get(section).map(row => row.hidden);
  section.querySelector(".empty").hidden = hidden.includes(false);
  section.querySelector(".filtered").hidden = !(hidden.includes(true) && hidden.includes(false));
}

function sort(section, column, descending) {
  const headers = [...section.querySelector("thead tr").cells];
  const header = headers.find(one => one.textContent === column) ?? headers[0];
  descending &&= header.textContent === column;
  for (const other of headers) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const numeric = header.classList.contains("number");
  const key = row => (cell => (numeric ? cell.dataset.value : cell.textContent) || null)(row.cells[header.cellIndex]);
  const order = (a, b) => {
    if (a === null || b === null) return (a === null) - (b === null);  // blanks go last either way
    return (descending ? -1 : 1) * (numeric ? a - b : a.localeCompare(b, "en", {numeric: true}));
  };
  section.querySelector("tbody").append(...[...ranked.get(section)].sort((a, b) => order(key(a), key(b))));
}

for (const button of document.querySelectorAll("th button")) {
  button.onclick = () => {
    const header = button.parentNode, before = header.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : header.classList.contains("number") && header.cellIndex > 0;
    go({sort: header.textContent, order: descending && "descending"});
  };
}
menus.suite.onchange = () => go({suite: menus.suite.value, scenario: ""});
menus.scenario.onchange = () => go({suite: menus.suite.value, scenario: menus.scenario.value});
menus.given.onchange = () => go({suite: menus.suite.value, given: menus.given.value});
window.onpopstate = show;
show();

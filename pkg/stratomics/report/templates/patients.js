// The patient table: only one page of rows is ever in the document, and every cell is set as text.
"use strict";
const PAGE = 20;
const byId = (id) => document.getElementById(id);
const { columns, colors } = JSON.parse(byId("patient-data").textContent);
const [ids, subtypes] = columns;
const colorOf = new Map(colors);
const lowerIds = ids.cells.map((id) => id.toLowerCase());
const collator = new Intl.Collator("en", { numeric: true });
const headers = document.querySelector("#patients thead tr");
const body = document.querySelector("#patients tbody");
const order = ids.cells.map((_, row) => row);
let matches = order;
let first = 0;

function show() {
  body.replaceChildren();
  for (const row of matches.slice(first, first + PAGE)) {
    const line = body.insertRow();
    for (const column of columns) {
      const value = column.cells[row];
      const cell = line.insertCell();
      cell.className = column.numeric ? "number" : "";
      cell.textContent = value === null ? "\u2013" : column.numeric ? value.toFixed(3) : value;
      if (column === subtypes && value !== null) {
        const dot = document.createElement("span");
        dot.className = "dot";
        dot.style.background = colorOf.get(value);
        cell.prepend(dot);
      }
    }
  }
  const last = Math.min(first + PAGE, matches.length);
  const [from, to, total] = [first + 1, last, matches.length].map((n) => n.toLocaleString("en"));
  byId("count").textContent = matches.length ? `${from} to ${to} of ${total}` : "No patient matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = last === matches.length;
}

function filter() {
  const text = byId("search").value.trim().toLowerCase();
  const subtype = byId("subtype").value;
  matches = order.filter((row) => lowerIds[row].includes(text) && (!subtype || subtypes.cells[row] === subtype));
  first = 0;
  show();
}

function sortBy(column, header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of headers.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const compare = column.numeric ? (a, b) => a - b : collator.compare;
  order.sort((i, j) => {
    const a = column.cells[i];
    const b = column.cells[j];
    return a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b);
  });
  filter();
}

for (const column of columns) {
  const header = headers.appendChild(document.createElement("th"));
  const button = header.appendChild(document.createElement("button"));
  header.scope = "col";
  header.className = column.numeric ? "number" : "";
  button.textContent = column.header;
  button.addEventListener("click", () => sortBy(column, header));
}
for (const [label] of colors) byId("subtype").add(new Option(`Subtype ${label}`, label));
byId("search").addEventListener("input", filter);
byId("subtype").addEventListener("change", filter);
for (const [id, step] of [["previous", -PAGE], ["next", PAGE]]) {
  byId(id).addEventListener("click", () => {
    first += step;
    show();
  });
}
filter();

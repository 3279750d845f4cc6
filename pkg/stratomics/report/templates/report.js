// Downloads, long tables and printing. Every cell is set as text, never as markup.
"use strict";
const PAGE = 20;
const MOST_PRINTED = 5000;
const PRINT_WIDTH = 670; // CSS pixels across A4, inside the margins
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const collator = new Intl.Collator("en", { numeric: true });
const fromBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
let printing = false;

async function columnsOf(block) {
  const source = block.querySelector("script");
  if (source.type === "application/json") return JSON.parse(source.textContent);
  const stream = new Response(fromBase64(source.textContent)).body.pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function save(content, name, type) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type }));
  link.download = name.toLowerCase().replace(/[^a-z0-9.]+/g, "-");
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

// As io.write_table writes it: an apostrophe keeps a spreadsheet from running text as a formula.
function field(value) {
  if (typeof value !== "string") return value ?? "NA";
  const text = /^(?![\s+\-/]*$)\s*[=+\-@]/.test(value) ? `'${value}` : value;
  return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

for (const block of all(".table, .lookup")) {
  const section = block.closest("section, header");
  const position = all(".table, .lookup", section).indexOf(block);
  block.querySelector(".download").addEventListener("click", async () => {
    const columns = await columnsOf(block);
    const rows = columns[0].cells.map((_, row) => columns.map((column) => column.cells[row]));
    const lines = [columns.map((column) => column.header), ...rows].map((row) => `${row.map(field).join("\t")}\n`);
    save(lines.join(""), `${section.id}${position ? `-${position + 1}` : ""}.tsv`, "text/tab-separated-values");
  });
}
for (const block of all(".picture")) {
  const image = block.querySelector("img");
  block.querySelector(".download").addEventListener("click", () => {
    save(fromBase64(image.src.split(",")[1]), `${image.alt}.svg`, "image/svg+xml");
  });
}

// TCGA-OR-A5J1, TCGA.OR.A5J1 and tcga_or_a5j1 are one id.
const spelled = (text) => text.trim().toLowerCase().replace(/[\s._-]+/g, "-");

// The rows that hold the text, exact matches first. Failing those, the id of which the text is a longer form
// (a sample's barcode, or R's leading X), and then the text without its separators.
function search(names, rows, text) {
  const where = (test) => rows.filter((row) => names.some((column) => column[row] && test(column[row])));
  const exact = new Set(where((name) => name === text));
  const found = [...exact, ...where((name) => name.includes(text)).filter((row) => !exact.has(row))];
  if (found.length) return found;
  const longer = where((name) => `${text}-`.startsWith(`${name}-`) || text === `x${name}`);
  return longer.length ? longer : where((name) => name.replaceAll("-", "").includes(text.replaceAll("-", "")));
}

async function lookup(block) {
  const columns = await columnsOf(block);
  const { name, searched, filter: filterBy } = block.dataset;
  const [input, select, status, headers, body, previous, next] = [
    "input", "select", "[role=status]", "thead tr", "tbody", ".previous", ".next",
  ].map((selector) => block.querySelector(selector));
  const colors = new Map(JSON.parse(block.dataset.colors));
  const filtered = columns.find((column) => column.header === filterBy);
  const order = filtered.cells.map((_, row) => row);
  let names;
  let matches = order;
  let first = 0;

  function show() {
    const whole = printing && (name === "patient" || matches.length <= 5 * PAGE);
    const [start, size] = whole ? [0, MOST_PRINTED] : [first, PAGE];
    body.replaceChildren();
    for (const row of matches.slice(start, start + size)) {
      const line = body.appendChild(document.createElement("tr"));
      for (const column of columns) {
        const value = column.cells[row];
        const cell = line.insertCell();
        cell.className = column.decimals === null ? "" : "number";
        cell.textContent = value === null ? "\u2013" : column.decimals === null ? value : value.toFixed(column.decimals);
        if (column === filtered && colors.has(value)) {
          const dot = document.createElement("span");
          dot.className = "dot";
          dot.style.background = colors.get(value);
          cell.prepend(dot);
        }
      }
    }
    const last = Math.min(start + size, matches.length);
    const [from, to, total] = [start + 1, last, matches.length].map((n) => n.toLocaleString("en"));
    const narrowed = printing && matches.length < order.length ? ` that match ${select.value} ${input.value}` : "";
    status.textContent = matches.length ? `${from} to ${to} of ${total}${narrowed}` : `No ${name} matches`;
    previous.disabled = first === 0;
    next.disabled = last === matches.length;
  }

  function filter() {
    const text = spelled(input.value);
    if (text) names ??= columns.slice(0, searched).map((column) => column.cells.map((cell) => cell && spelled(cell)));
    const found = text ? search(names, order, text) : order;
    matches = found.filter((row) => !select.value || filtered.cells[row] === select.value);
    first = 0;
    history.replaceState({ ...history.state, [name]: [input.value, select.value] }, "");
    show();
  }

  function sortBy(column, header) {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of headers.children) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = column.decimals === null ? collator.compare : (a, b) => a - b;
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
    header.className = column.decimals === null ? "" : "number";
    button.textContent = column.header;
    button.addEventListener("click", () => sortBy(column, header));
  }
  const present = new Set(filtered.cells);
  for (const label of colors.size ? colors.keys() : present) {
    if (present.has(label)) select.add(new Option(`${filterBy} ${label}`, label));
  }
  [input.value, select.value] = history.state?.[name] ?? ["", ""];
  input.addEventListener("input", filter);
  select.addEventListener("change", filter);
  for (const [button, step] of [[previous, -PAGE], [next, PAGE]]) {
    button.addEventListener("click", () => {
      first += step;
      show();
    });
  }
  // Back may put earlier values into the controls without an event of their own.
  for (const event of ["pageshow", "popstate", "hashchange"]) addEventListener(event, () => setTimeout(filter));
  addEventListener("layout", show);
  filter();
}
all(".lookup").forEach(lookup);

// Paper cannot scroll, unfold or turn a table's pages.
let folded = [];
function setPrinting(now) {
  if (now === printing) return;
  printing = now;
  if (printing) folded = all("details:not([open])");
  for (const details of folded) details.open = printing;
  dispatchEvent(new Event("layout"));
  for (const table of printing ? all("table") : []) {
    table.style.cssText = "width: min-content";
    table.style.cssText = `--shrink: ${Math.min(1, PRINT_WIDTH / table.offsetWidth)}`;
  }
}
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
matchMedia("print").addEventListener("change", (event) => setPrinting(event.matches));

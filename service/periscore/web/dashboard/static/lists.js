// Tables: headings for a narrow screen, selection, and the queue that refreshes itself.

const REFRESH_MS = 4000;
const all = (selector) => [...document.querySelectorAll(selector)];
const picks = () => all("input[type=checkbox][name=alert]");
const selectAll = document.getElementById("select-all");

// On a phone a row of many columns becomes a card, in which each cell needs its heading.
function labelCells(root) {
  for (const table of root.querySelectorAll("table")) {
    const headings = [...(table.tHead?.rows[0].cells ?? [])].map((cell) => cell.textContent.trim());
    if (headings.length < 4) continue;
    table.classList.add("cards");
    for (const cell of table.querySelectorAll("td")) cell.dataset.label = headings[cell.cellIndex];
  }
}

function showSelection() {
  if (!selectAll) return;
  const count = picks().filter((box) => box.checked).length;
  selectAll.checked = count > 0 && count === picks().length;
  selectAll.indeterminate = count > 0 && !selectAll.checked;
  const leftOut = selectAll.checked ? document.getElementById("rows").dataset.leftOut : "";
  document.getElementById("selected").textContent = count ? `${count} selected${leftOut}` : "Select all";
  for (const button of all("[data-needs-selection]")) {
    button.disabled = !count;
    const alerts = count === 1 ? "1 alert" : `${count} alerts`;
    if (button.dataset.verdict) button.dataset.confirm = `Mark ${alerts} ${button.dataset.verdict}?`;
  }
}

function replace(part, next) {
  // A box stays ticked only if its alert is still as the analyst saw it.
  const ticked = new Set(picks().filter((box) => box.checked).map((box) => box.value));
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  part.replaceWith(next);
  for (const box of picks()) box.checked = ticked.has(box.value);
  [...next.querySelectorAll("a, input")]
    .find((element) => focused && (focused.id ? element.id === focused.id : element.href === focused.href))
    ?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch(location.href, { headers: { "x-requested-with": "fetch" } });
  if (response.status === 401) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  labelCells(fresh);
  for (const part of all("[data-live]")) {
    const next = fresh.getElementById(part.id);
    if (!next.isEqualNode(part)) replace(part, next);
  }
  showSelection();
}

async function keepFresh() {
  if (!document.hidden) {
    document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepFresh, REFRESH_MS);
}

document.addEventListener("change", ({ target }) => {
  if (target === selectAll) for (const box of picks()) box.checked = selectAll.checked;
  showSelection();
});

// From any page, the way back to the alerts leads to the list that this tab last showed.
if (selectAll) sessionStorage.setItem("queue", location.search);
for (const link of all("a[data-queue]")) link.search ||= sessionStorage.getItem("queue") ?? "";

labelCells(document);
showSelection();
if (document.querySelector("[data-live]")) setTimeout(keepFresh, REFRESH_MS);

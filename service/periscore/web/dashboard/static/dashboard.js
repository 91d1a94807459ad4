// Keyboard shortcuts, selection and the live queue. Every page also works without this script.
"use strict";

const REFRESH_MS = 4000;
const all = (selector) => [...document.querySelectorAll(selector)];
const picks = () => all("input[type=checkbox][name=alert]");
const selectAll = document.getElementById("select-all");

function showSelection() {
  if (!selectAll) return;
  const count = picks().filter((box) => box.checked).length;
  selectAll.checked = count > 0 && count === picks().length;
  selectAll.indeterminate = count > 0 && !selectAll.checked;
  document.getElementById("selected").textContent = count ? `${count} selected` : "Select all";
  for (const button of all("[data-needs-selection]")) button.disabled = !count;
}

function move(step) {
  const rows = all("a.row");
  const current = rows.findIndex((link) => link.closest("tr").contains(document.activeElement));
  rows[Math.max(0, Math.min(rows.length - 1, current + step))]?.focus();
}

document.addEventListener("change", ({ target }) => {
  if (target === selectAll) for (const box of picks()) box.checked = selectAll.checked;
  showSelection();
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("textarea, select, input:not([type=checkbox])")) {
    if (key === "Escape") target.blur();
    return;
  }
  const control = all("[data-key]").find((element) => element.dataset.key === key);
  if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else if (key === "x") target.closest("tr")?.querySelector("input")?.click();
  // Enter on a checkbox would submit the form with its first button.
  else if (key === "Enter" && target.type === "checkbox") target.closest("tr")?.querySelector("a.row")?.click();
  // A key held down must not give verdict after verdict.
  else if (!control || event.repeat) return;
  else if (control.matches("input, textarea")) control.focus();
  else control.click();
  event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  const question = event.submitter?.dataset.confirm;
  if (form.dataset.sent || (question && !confirm(question))) event.preventDefault();
  else if (form.method === "post") form.dataset.sent = "yes";
});

window.addEventListener("pageshow", () => {
  for (const form of all("form[data-sent]")) delete form.dataset.sent;
  showSelection();
});

async function refresh() {
  const response = await fetch(location.href);
  if (response.redirected) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of all("[data-live]")) {
    const next = fresh.getElementById(part.id);
    if (next.innerHTML === part.innerHTML) continue;
    // A box stays ticked only if its alert is at the version that the analyst saw.
    const ticked = new Set(picks().filter((box) => box.checked).map((box) => box.value));
    const focused = part.contains(document.activeElement) ? document.activeElement : null;
    const scrolled = part.querySelector(".scroll")?.scrollLeft;
    part.replaceWith(next);
    for (const box of picks()) box.checked = ticked.has(box.value);
    next.querySelector(".scroll")?.scrollTo({ left: scrolled });
    [...next.querySelectorAll("a, input")]
      .find((element) => focused && (focused.id ? element.id === focused.id : element.href === focused.href))
      ?.focus({ preventScroll: true });
  }
  showSelection();
}

async function keepFresh() {
  if (!document.hidden) {
    document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepFresh, REFRESH_MS);
}

if (document.querySelector("[data-live]")) setTimeout(keepFresh, REFRESH_MS);

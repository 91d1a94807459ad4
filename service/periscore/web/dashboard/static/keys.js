// Keyboard shortcuts. One that changes a merchant's standing waits for Enter, and words typed
// outside the note go into it, so that typing never gives a verdict.

const prompt = document.getElementById("prompt");
const note = document.getElementById("note");
let armed = null;

function arm(button) {
  armed = button;
  prompt.hidden = !button;
  prompt.textContent = button ? `Press Enter to ${button.dataset.guard}, or Esc to cancel.` : "";
}

function writeInNote(text) {
  note.focus();
  note.value += text;
  note.dispatchEvent(new Event("input", { bubbles: true }));
}

function move(step) {
  const rows = [...document.querySelectorAll("a.row")];
  const current = rows.findIndex((link) => link.closest("tr").contains(document.activeElement));
  rows[Math.max(0, Math.min(rows.length - 1, current + step))]?.focus();
}

function answerPrompt(key) {
  const button = armed;
  if (key === button.dataset.key) return;
  arm(null);
  if (key === "Enter") button.click();
  else if (key.length === 1 && note) writeInNote(button.dataset.key + key);
}

// Returns false for a key that is left to the browser.
function shortcut(key, target) {
  const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const row = target.closest("tr");
  if (control?.dataset.guard) arm(control.disabled ? null : control);
  else if (control?.matches("input, textarea")) control.focus();
  else if (control) control.click();
  else if (note && /^\S$/u.test(key)) writeInNote(key);
  else if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else if (key === "x") row?.querySelector("input")?.click();
  // Enter on a checkbox would submit the form with its first button.
  else if (key === "Enter" && target.type === "checkbox") row?.querySelector("a.row")?.click();
  else return false;
  return true;
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || !key || key === "Shift") return;
  if (target.matches("textarea, select, input:not([type=checkbox])")) {
    if (key === "Escape") target.blur();
  } else if (event.repeat && key.length === 1 && !"jk".includes(key)) {
    event.preventDefault();
  } else if (armed) {
    answerPrompt(key);
    event.preventDefault();
  } else if (shortcut(key, target)) {
    event.preventDefault();
  }
});

document.addEventListener("pointerdown", () => arm(null));

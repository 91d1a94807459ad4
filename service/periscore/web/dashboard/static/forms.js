// Forms are sent from here, so that a refusal leaves the page, and what was typed, as it is.

const DRAFTS = `draft ${document.body.dataset.user} `;
const draftKey = (form) => DRAFTS + form.dataset.draft;
const typedFields = (form) => [...form.querySelectorAll("textarea, select, input:not([type=hidden])")];

// A draft stays in this browser until its form has been saved, or its author signs out.
for (const form of document.querySelectorAll("form[data-draft]")) {
  const draft = JSON.parse(localStorage.getItem(draftKey(form))) ?? {};
  for (const field of typedFields(form)) field.value = draft[field.id] ?? field.value;
  if (Object.values(draft).some(Boolean)) form.closest("details")?.setAttribute("open", "");
  form.addEventListener("input", () => {
    const typed = Object.fromEntries(typedFields(form).map((field) => [field.id, field.value]));
    localStorage.setItem(draftKey(form), JSON.stringify(typed));
    document.getElementById(form.dataset.outdates)?.remove();
  });
}

function link(text, href) {
  return Object.assign(document.createElement("a"), { textContent: text, href });
}

function explain({ status, detail }) {
  const here = location.pathname + location.search;
  const outcome = status < 500 ? "Nothing was saved" : "It was probably not saved";
  const kept = `${outcome}, and what you typed is kept. `;
  if (status === 401) {
    const signIn = link("Sign in again", `/login?next=${encodeURIComponent(here)}`);
    return [`Your session has ended. ${kept}`, signIn];
  }
  if (status === 422) return [detail];
  if (status >= 500) return [`${detail} ${kept}`];
  return [`${detail} ${kept}`, link("Show the page as it is now", here)];
}

function showRefusal(form, problem) {
  document.getElementById("refusal")?.remove();
  const notice = Object.assign(document.createElement("p"), { id: "refusal", className: "notice bad" });
  notice.setAttribute("role", "alert");
  notice.append(...explain(problem));
  (form.closest(".card") ?? document.querySelector("main")).prepend(notice);
  notice.scrollIntoView({ block: "nearest" });
  typedFields(form).find((field) => field.name === problem.errors?.[0]?.field)?.focus();
}

async function send(form, button) {
  // `form.action` would be the button of that name.
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  try {
    const response = await fetch(address, {
      method: "POST",
      headers: { "x-requested-with": "fetch" },
      body: new URLSearchParams(new FormData(form, button)),
    });
    return response.ok ? { next: response.headers.get("location") } : await response.json();
  } catch {
    return { status: 503, detail: "Periscore cannot be reached. Try again shortly." };
  }
}

// With its fragment, the address of this same page would not be loaded again.
function load(address) {
  const [page, field = ""] = address.split("#");
  sessionStorage.setItem("focus", field);
  location.assign(page);
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  // The address then holds what was typed.
  if (form.method !== "post") return localStorage.removeItem(draftKey(form));
  if ("signOut" in form.dataset) {
    for (const key of Object.keys(localStorage)) if (key.startsWith(DRAFTS)) localStorage.removeItem(key);
    return;
  }
  event.preventDefault();
  const question = button?.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) return;
  form.ariaBusy = "true";
  const sent = localStorage.getItem(draftKey(form));
  const answer = await send(form, button);
  if (!answer.next) {
    form.ariaBusy = null;
    return showRefusal(form, answer);
  }
  // What was typed while the form was on its way has not been saved.
  if (localStorage.getItem(draftKey(form)) === sent) localStorage.removeItem(draftKey(form));
  load(answer.next);
});

window.addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
document.getElementById(sessionStorage.getItem("focus"))?.focus();
sessionStorage.removeItem("focus");

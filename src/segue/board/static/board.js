// What every page has: live sections, forms that update as you type, copying and menus.

import "./keys.js";
import "./thread.js";
import { errorIn, fetchPage, hasSelectionIn, load, repeat, replaceKeepingState, warn } from "./loading.js";

const TYPING_PAUSE = 120; // milliseconds
const COPIED_TIME = 1500;

// An element with data-live="SECONDS" is replaced whenever the board would draw it differently.
const lastDrawn = new Map([...document.querySelectorAll("[data-live]")].map((each) => [each.id, each.outerHTML]));
let lastRefresh = Date.now();

async function refreshLiveSections() {
  const seconds = document.querySelector("[data-live]")?.dataset.live;
  if (!seconds || Date.now() - lastRefresh < seconds * 1000) return;
  const address = location.href;
  const page = await fetchPage(address);
  lastRefresh = Date.now();
  if (!page || address !== location.href) return;

  const error = errorIn(page);
  if (error) return warn(`This page could not be updated. ${error.querySelector("h1").textContent}`);
  document.title = page.title;
  for (const old of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(old.id);
    if (!fresh || fresh.outerHTML === lastDrawn.get(old.id) || hasSelectionIn(old)) continue;
    lastDrawn.set(old.id, fresh.outerHTML);
    replaceKeepingState(old, fresh);
  }
}
repeat(1, refreshLiveSections);

// A form or a link with data-updates="ID" replaces that element, and the address keeps the query.
let update = null;
let typingTimer = null;

async function updateFrom(address, id) {
  update?.abort();
  update = new AbortController();
  history.replaceState(null, "", address);
  const old = document.getElementById(id);
  old.ariaBusy = "true";
  const page = await fetchPage(address, update.signal);
  if (!page) return;
  const current = document.getElementById(id);
  const error = errorIn(page);
  current.ariaBusy = null;
  if (error) current.replaceChildren(error);
  else replaceKeepingState(current, page.getElementById(id));
  lastDrawn.delete(id);
}

function submit(form) {
  clearTimeout(typingTimer);
  const address = new URL(form.action);
  address.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  updateFrom(address, form.dataset.updates);
}

for (const form of document.querySelectorAll("form[data-updates]")) {
  form.addEventListener("input", () => {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(() => submit(form), TYPING_PAUSE);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(form);
  });
}

async function copy(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), COPIED_TIME);
  } catch {
    getSelection().selectAllChildren(code); // the browser refused, so the person copies it
  }
}

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    menu.open = menu.contains(event.target);
  }
  if (event.target.matches("[data-copy]")) copy(event.target);
  if (event.target.matches("a[data-updates]")) {
    event.preventDefault();
    updateFrom(event.target.href, event.target.dataset.updates);
  }
});

// A file is shown at once, and its blame follows. If blame fails, the file stays and the error goes above it.
async function loadBlame(lines) {
  const page = await fetchPage(lines.dataset.load);
  if (!page) return;
  const error = errorIn(page);
  if (error) {
    lines.querySelector("[role=status]").remove();
    lines.prepend(error);
  } else {
    lines.replaceChildren(...page.body.childNodes);
  }
}
const fileLines = document.getElementById("lines");
if (fileLines) loadBlame(fileLines);

// A fold's content may be loaded only when the fold is opened. Toggle events do not bubble.
document.addEventListener(
  "toggle",
  (event) => {
    const content = event.target.querySelector(":scope[open] > [data-load]:not([data-loaded])");
    if (content) load(content);
  },
  { capture: true },
);

// Fetch pieces of HTML from the board, and put them in the page.

const STOPPED = "This page is no longer updated. Run segue board, and open the address that it prints.";

// Shows a warning at the foot of the window, until the next answer arrives.
export function warn(text) {
  const notice = document.getElementById("offline");
  notice.textContent = text;
  notice.hidden = !text;
}

// Returns the answer as a document, or null if there is nothing new or the board has stopped.
// An error page is returned too: `errorIn` finds its message.
export async function fetchPage(url, signal) {
  try {
    const response = await fetch(url, { signal });
    const isLockedOut = response.status === 403; // the board was started again, with a new token
    warn(isLockedOut ? STOPPED : "");
    if (isLockedOut || response.status === 204) return null;
    return new DOMParser().parseFromString(await response.text(), "text/html");
  } catch (error) {
    if (error.name !== "AbortError") warn(STOPPED);
    return null;
  }
}

export function errorIn(page) {
  return page.querySelector("main > .error");
}

// Fills an element from the address in its data-load.
export async function load(element) {
  element.dataset.loaded = "true";
  const page = await fetchPage(element.dataset.load);
  if (!page) {
    delete element.dataset.loaded;
    return;
  }
  const error = errorIn(page);
  element.replaceChildren(...(error ? [error] : page.body.childNodes));
}

// Replaces an element, and keeps what the person has unfolded, scrolled and focused in it.
export function replaceKeepingState(old, fresh) {
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const scrolled = [...old.querySelectorAll("pre, .feed")].map((box) => box.scrollTop);

  for (const details of fresh.querySelectorAll("details[id]")) {
    details.open = document.getElementById(details.id)?.open ?? details.open;
  }
  for (const loaded of old.querySelectorAll("[data-loaded]")) {
    fresh.querySelector(`[data-load="${CSS.escape(loaded.dataset.load)}"]`)?.replaceWith(loaded);
  }
  old.replaceWith(fresh);

  fresh.querySelectorAll("pre, .feed").forEach((box, index) => (box.scrollTop = scrolled[index] ?? 0));
  if (focused) twinOf(focused, fresh)?.focus({ preventScroll: true });
}

function twinOf(element, container) {
  if (element.matches("summary")) return document.getElementById(element.parentElement.id)?.firstElementChild;
  if (element.id) return document.getElementById(element.id);
  return [...container.querySelectorAll("a")].find((link) => link.href === element.href);
}

export function hasSelectionIn(element) {
  const selection = getSelection();
  return !selection.isCollapsed && element.contains(selection.anchorNode);
}

// Calls `action` again and again while the tab is visible, and at once when the tab comes back.
export async function repeat(seconds, action) {
  for (;;) {
    const waiting = new AbortController();
    await new Promise((resolve) => {
      setTimeout(resolve, seconds * 1000);
      document.addEventListener("visibilitychange", resolve, { signal: waiting.signal });
    });
    waiting.abort();
    if (!document.hidden) await action();
  }
}

// The keyboard, and the two buttons that do what a key does.

const help = document.getElementById("help");
let isGoing = false; // "g" was the last key

function switchTheme() {
  const root = document.documentElement;
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme || systemTheme) === "dark" ? "light" : "dark";
  // Going back to the system's theme makes the board follow the system again.
  root.dataset.theme = theme === systemTheme ? "" : theme;
  localStorage.setItem("theme", root.dataset.theme);
}

function search() {
  const field = document.querySelector(".query");
  if (field) field.select();
  else location.assign("/search");
}

// Focuses the next or the previous item. If no item on the screen has the focus, start from what is on the screen.
function move(step) {
  const items = [...document.querySelectorAll("[data-item]")];
  const top = parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);
  const focused = items.indexOf(document.activeElement);
  const box = document.activeElement.getBoundingClientRect();
  let next;
  if (focused >= 0 && box.bottom > top && box.top < innerHeight) next = items[focused + step];
  else if (step > 0) next = items.find((item) => item.getBoundingClientRect().top >= top - 1);
  else next = items.findLast((item) => item.getBoundingClientRect().top < top - 1);

  if (next) {
    next.focus({ preventScroll: true });
    next.scrollIntoView({ block: next.matches(".message") ? "start" : "nearest" });
  } else if (document.getElementById("conversation")) {
    scrollTo(0, step > 0 ? document.body.scrollHeight : 0); // which loads more messages
  }
}

function unfoldAll() {
  const folds = [...document.querySelectorAll("main details:not(.menu)")];
  const shouldOpen = folds.some((fold) => !fold.open);
  for (const fold of folds) fold.open = shouldOpen;
}

const ACTIONS = {
  "/": search,
  "?": () => help.showModal(),
  e: unfoldAll,
  g: () => (isGoing = true),
  j: () => move(1),
  k: () => move(-1),
  t: switchTheme,
};

function actionFor(event) {
  if (event.key === "Escape") {
    for (const menu of document.querySelectorAll(".menu[open]")) menu.open = false;
    return event.target.matches("input") ? () => event.target.blur() : null;
  }
  if (event.target.matches(".query, a[data-item]") && event.key === "ArrowDown") return () => move(1);
  if (event.target.matches("a[data-item]") && event.key === "ArrowUp") return () => move(-1);
  if (event.target.matches("input:not([type=radio]), select") || help.open) return null;
  if (!isGoing) return ACTIONS[event.key];

  isGoing = false;
  const link = [...document.querySelectorAll("nav [data-key]")].find((each) => each.dataset.key === event.key);
  return () => link?.click();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const action = actionFor(event);
  if (action) {
    event.preventDefault();
    action();
  }
});
document.getElementById("theme-button").addEventListener("click", switchTheme);
document.getElementById("help-button").addEventListener("click", () => help.showModal());

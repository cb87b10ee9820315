// The Thread page: load chunks as the person scrolls, follow new messages, and keep the outline in step.

import { errorIn, fetchPage, hasSelectionIn, load, repeat, replaceKeepingState } from "./loading.js";

const LOAD_AHEAD = 1500; // pixels
const NEAR_END = 80;
const FOLLOW_SECONDS = 3;

const conversation = document.getElementById("conversation");
const outline = document.getElementById("outline");
const outlineButton = document.getElementById("outline-button");
let isLoading = false;

const chunks = () => [...conversation.querySelectorAll(".chunk")];
const positionOf = (messageId) => Number(messageId.slice(1));
const distanceToEnd = () => document.documentElement.scrollHeight - scrollY - innerHeight;

// Returns the chunk at an address, or null. After an error, the page says why and stops asking.
async function fetchChunk(neighbour, direction) {
  const page = await fetchPage(neighbour.dataset[direction]);
  const error = page && errorIn(page);
  if (error) {
    delete neighbour.dataset[direction];
    neighbour.append(error);
  }
  return page?.querySelector(".chunk");
}

// Loads one chunk if the person is near an end of what is loaded, and says whether it did.
async function loadOneChunk() {
  const first = chunks().at(0);
  const last = chunks().at(-1);
  if (last.dataset.later && distanceToEnd() < LOAD_AHEAD) {
    const chunk = await fetchChunk(last, "later");
    if (chunk) last.after(chunk);
    return Boolean(chunk);
  }
  if (first.dataset.earlier && scrollY < LOAD_AHEAD) {
    const chunk = await fetchChunk(first, "earlier");
    if (!chunk) return false;
    const topBefore = first.getBoundingClientRect().top;
    first.before(chunk);
    scrollBy(0, first.getBoundingClientRect().top - topBefore); // what the person is reading stays where it is
    return true;
  }
  return false;
}

async function loadNearbyChunks() {
  if (isLoading) return;
  isLoading = true;
  while (await loadOneChunk());
  isLoading = false;
}

async function follow() {
  const last = chunks().at(-1);
  if (!last.dataset.changed || distanceToEnd() > LOAD_AHEAD || hasSelectionIn(last)) return;
  const chunk = await fetchChunk(last, "changed");
  if (!chunk) return;
  const wasAtEnd = distanceToEnd() < NEAR_END && scrollY > 0;
  replaceKeepingState(last, chunk);
  await loadNearbyChunks();
  if (wasAtEnd) scrollBy(0, distanceToEnd());
  await loadOutline();
}

async function loadOutline() {
  const [facts, headings] = outline.children;
  await load(headings);
  markCurrentPrompt();
  await load(facts);
}

function markCurrentPrompt() {
  const messages = [...conversation.querySelectorAll(".message")];
  const readingLine = distanceToEnd() < NEAR_END && scrollY > 0 ? innerHeight : innerHeight / 3;
  const current = messages.findLast((message) => message.getBoundingClientRect().top < readingLine);
  const links = [...outline.querySelectorAll(".prompt-heading")];
  const link = links.findLast((each) => positionOf(each.dataset.message) <= positionOf(current?.id ?? "m0")) ?? links[0];
  if (!link || link.ariaCurrent) return;
  outline.querySelector("[aria-current]")?.removeAttribute("aria-current");
  link.ariaCurrent = "true";
  const isInSight = link.offsetTop > outline.scrollTop && link.offsetTop < outline.scrollTop + outline.clientHeight - 50;
  if (!isInSight) outline.scrollTop = link.offsetTop - outline.clientHeight / 2;
}

// A link to a message that is already loaded needs no new page.
function goToMessage(event) {
  const link = event.target.closest("a[data-message]");
  const message = link && document.getElementById(link.dataset.message);
  if (!message || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.replaceState(null, "", link.href);
  conversation.querySelector(".target")?.classList.remove("target");
  message.classList.add("target");
  outlineButton.ariaExpanded = "false";
  if (outline.contains(link)) message.scrollIntoView();
}

// Highlights the word that a search found in a message, and brings it into view.
function showFoundWord(message) {
  const word = new URLSearchParams(location.search).get("find")?.toLowerCase();
  if (!word || !CSS.highlights) return;
  const ranges = [];
  const texts = document.createTreeWalker(message, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode;
    const start = text.data.toLowerCase().indexOf(word);
    if (start < 0 || start + word.length > text.length) continue;
    const range = new Range();
    range.setStart(text, start);
    range.setEnd(text, start + word.length);
    ranges.push(range);
  }
  CSS.highlights.set("found", new Highlight(...ranges));
  if (!ranges.length) return;

  const wordTop = () => ranges[0].getBoundingClientRect().top;
  const box = ranges[0].startContainer.parentElement.closest("pre, .prose");
  if (box) box.scrollTop += wordTop() - box.getBoundingClientRect().top - box.clientHeight / 2;
  if (wordTop() > innerHeight * 0.8) scrollBy(0, wordTop() - innerHeight / 2);
}

async function start() {
  document.addEventListener("click", goToMessage);
  outlineButton.addEventListener("click", () => (outlineButton.ariaExpanded = outlineButton.ariaExpanded !== "true"));
  const target = conversation.querySelector(".target");
  target?.scrollIntoView();
  await loadNearbyChunks();
  target?.scrollIntoView(); // a message at a chunk's end can reach the top only once the next chunk is there
  if (target) showFoundWord(target);

  addEventListener("scroll", loadNearbyChunks, { passive: true });
  addEventListener("scroll", markCurrentPrompt, { passive: true });
  repeat(FOLLOW_SECONDS, follow);
  await loadOutline();
}

if (conversation) start();

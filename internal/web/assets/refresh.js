// Keeps an open page current, and says so when it cannot. The server renders
// everything: this only swaps in the new copy of each element marked data-live.
"use strict";

const interval = 5000;
const patience = 8000; // Longer than the server waits, so that its own account of the trouble wins.
let timer;
let running = false;

// A part is left alone while the reader types or selects in it.
function inUse(part) {
  const selection = getSelection();
  return (
    (!selection.isCollapsed && selection.containsNode(part, true)) ||
    [...part.querySelectorAll("input")].some((input) => input === document.activeElement || input.value !== input.defaultValue)
  );
}

function swap(part, next) {
  const links = (root) => [...root.querySelectorAll("a, button")];
  const focused = links(part).indexOf(document.activeElement);
  part.replaceWith(next);
  links(next)[focused]?.focus({ preventScroll: true });
}

async function load() {
  // fetch refuses an address with a password in it, which location.href may be.
  const response = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(patience) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = page.getElementById(part.id);
    if (!next) throw new Error(`the answer was ${response.status}`);
    if (!part.isEqualNode(next) && (!response.ok || !inUse(part))) swap(part, next);
  }
}

function showLost(lost) {
  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  if (lost && !document.body.classList.contains("lost")) {
    document.getElementById("lost").replaceChildren(
      element("strong", "Belfry is unreachable"),
      element("p", "The replica that served this page has stopped answering. Others may still be firing. This page keeps trying."),
    );
  }
  document.body.classList.toggle("lost", lost);
}

async function refresh() {
  if (document.hidden || running) return;
  clearTimeout(timer);
  running = true;
  const began = performance.now();
  const lost = await load().then(() => false, () => true);
  showLost(lost);
  running = false;
  // A costly page, such as a search through a million names, is asked for less often.
  timer = setTimeout(refresh, interval + Math.min(10 * (performance.now() - began), 2 * interval));
}

document.addEventListener("visibilitychange", refresh);
timer = setTimeout(refresh, interval);

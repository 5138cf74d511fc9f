"use strict";
// Users' text reaches the page only through textContent.
const data = JSON.parse(document.getElementById("data")?.textContent ?? '{"plans": [], "focus": {}}');
const subject = document.getElementById("subject");
const narrow = matchMedia("(max-width: 860px)");
const style = document.documentElement.style;

// A browser may refuse storage to a file. The theme then lasts until the page is closed.
function remembered(theme) {
  try {
    if (theme) localStorage.setItem("planmoot-theme", theme);
    return localStorage.getItem("planmoot-theme") ?? "";
  } catch {
    return theme ?? "";
  }
}

style.colorScheme = remembered();
document.getElementById("theme").addEventListener("click", () => {
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = remembered(dark ? "light" : "dark");
});

// A long list is one stop for Tab, and the arrow keys move within it.
for (const list of document.querySelectorAll("[data-roving]")) {
  const items = [...list.querySelectorAll(list.dataset.roving)];
  const reachable = (item, on) => [item, ...item.querySelectorAll("summary")].forEach((e) => (e.tabIndex = on ? 0 : -1));
  let at = 0;
  items.forEach((item, index) => {
    reachable(item, !index);
    item.addEventListener("click", () => choose(item));
    item.addEventListener("focusin", () => {
      reachable(items[at], false);
      reachable(items[(at = index)], true);
      if (item.matches(":focus-visible")) choose(item);
    });
  });
  list.addEventListener("keydown", (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20, End: Infinity, Home: -Infinity }[event.key];
    if (!by || subject?.contains(event.target)) return;
    event.preventDefault();
    const item = items[Math.max(0, Math.min(items.length - 1, at + by))];
    item.focus({ preventScroll: true });
    choose(item);
    item.scrollIntoView({ block: "nearest" });
  });
}

for (const overview of document.querySelectorAll(".overview")) {
  const box = overview.nextElementSibling;
  const rows = box.querySelectorAll(".row");
  const shade = () => {
    const seen = overview.querySelector(".seen");
    seen.setAttribute("y", `${(100 * box.scrollTop) / box.scrollHeight}%`);
    seen.setAttribute("height", `${(100 * box.clientHeight) / box.scrollHeight}%`);
  };
  shade();
  box.addEventListener("scroll", shade);
  overview.addEventListener("click", (event) => {
    const { top, height } = overview.getBoundingClientRect();
    const row = rows[Math.min(rows.length - 1, Math.floor(((event.clientY - top) / height) * rows.length))];
    row.focus({ preventScroll: true });
    reveal(row);
    choose(row);
  });
}

// Paper has all that a click would open, apart from the contents of the moves.
let opened = [];
addEventListener("beforeprint", () => {
  opened = [...document.querySelectorAll("details:not([open], .contents)")];
  opened.forEach((details) => (details.open = true));
});
addEventListener("afterprint", () => opened.forEach((details) => (details.open = false)));

showPlan(data.plans[0], "The first plan that was put.", []);
narrow.addEventListener("change", placeSubject);
addEventListener("hashchange", follow);
addEventListener("load", follow);

// The address names the chosen move, so a link or a reload leads back to it.
function follow() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  for (let node = target; (node = node.parentElement.closest("details")); ) node.open = true;
  const move = target.closest("[data-move]");
  if (move) choose(move);
  move?.focus({ preventScroll: true });
  (target.closest(".titled") ?? target).scrollIntoView({ block: move ? "center" : "start" });
}

// An item grows when it is chosen, and the one before shrinks. It stays where the reader saw it, and wholly in view.
function choose(item) {
  if (!item.matches("[data-move]:not([aria-current]), .row:not(.chosen)")) return;
  const before = item.getBoundingClientRect().top;
  if (item.dataset.move) chooseMove(item);
  else chooseRow(item);
  (item.closest(".scroll") ?? window).scrollBy(0, item.getBoundingClientRect().top - before);
  item.scrollIntoView({ block: "nearest" });
}

function chooseRow(chosen) {
  const awaited = chosen.dataset.waits?.split(" ") ?? [];
  for (const row of chosen.closest("figure").querySelectorAll(".row")) {
    row.classList.toggle("chosen", row === chosen);
    row.classList.toggle("awaited", awaited.includes(row.dataset.step));
  }
}

function chooseMove(item) {
  document.querySelector("[aria-current]")?.removeAttribute("aria-current");
  item.setAttribute("aria-current", "true");
  const { plan, steps = [], charted = [] } = data.focus[item.dataset.move] ?? {};
  for (const row of document.querySelectorAll("[data-step]")) {
    row.classList.toggle("marked", charted.includes(Number(row.dataset.step)));
  }
  reveal(document.querySelector(".row.marked"));
  const about = plan === undefined ? "no one plan" : steps.length ? named(steps) : "the plan as a whole";
  const there = charted.length && String(charted) !== String(steps) ? ` In the chart that is ${named(charted)}.` : "";
  placeSubject();
  showPlan(data.plans[plan], `Move ${item.dataset.move} is about ${about}.${there}`, steps);
  if (!item.contains(document.getElementById(location.hash.slice(1)))) history.replaceState(null, "", `#${item.id}`);
}

function named(steps) {
  return steps.length > 12 ? `${steps.length} steps` : `step${steps.length > 1 ? "s" : ""} ${steps.join(", ")}`;
}

function placeSubject() {
  const move = document.querySelector("[aria-current]");
  const isUnder = narrow.matches && data.focus[move?.dataset.move];
  if (subject) (isUnder ? move : document.querySelector(".split")).append(subject);
}

function showPlan(plan, caption, marked) {
  if (!subject) return;
  const [heading, lead, list] = subject.children;
  heading.textContent = plan?.title ?? "No plan";
  lead.textContent = caption;
  list.replaceChildren(...(plan?.steps ?? []).map((step, index) => stepItem(step, index + 1, marked)));
  reveal(list.querySelector(".marked"));
}

function stepItem([action, start, from, to], number, marked) {
  const item = document.createElement("li");
  item.textContent = `${number}. ${action} at ${start}`;
  item.classList.toggle("marked", marked.includes(number));
  const bar = item.appendChild(document.createElement("span"));
  bar.style.marginLeft = `${from}%`;
  bar.style.width = `${to - from}%`;
  return item;
}

// Bring an item to the middle of its own box, without moving the page.
function reveal(item) {
  const box = item?.closest(".scroll");
  if (box) box.scrollTop += item.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 2;
}

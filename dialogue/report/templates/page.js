"use strict";
// Users' text reaches the page only through textContent.
const data = JSON.parse(document.getElementById("data")?.textContent ?? '{"plans": [], "focus": {}}');
const subject = document.getElementById("subject");

showPlan(data.plans[0], "The first plan that was put.", []);

document.getElementById("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});

// A long list is one stop for Tab, and the arrow keys move within it.
for (const list of document.querySelectorAll("[data-roving]")) {
  const items = [...list.querySelectorAll(list.dataset.roving)];
  let at = 0;
  items.forEach((item, index) => {
    item.tabIndex = index ? -1 : 0;
    item.addEventListener("focus", () => {
      items[at].tabIndex = -1;
      items[(at = index)].tabIndex = 0;
      if (item.dataset.move) chooseMove(item);
      else if (item.matches(".row")) describe(item);
    });
  });
  list.addEventListener("keydown", (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20, End: Infinity, Home: -Infinity }[event.key];
    if (!by) return;
    event.preventDefault();
    const item = items[Math.max(0, Math.min(items.length - 1, at + by))];
    item.focus({ preventScroll: true });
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
    const row = rows[Math.floor(((event.clientY - top) / height) * rows.length)];
    row?.focus({ preventScroll: true });
    reveal(row);
  });
}

function describe(row) {
  row.closest("figure").querySelector("figcaption").textContent = row.querySelector("title").textContent;
}

function chooseMove(item) {
  document.querySelector("[aria-current]")?.removeAttribute("aria-current");
  item.setAttribute("aria-current", "true");
  const { plan, steps = [], charted = [] } = data.focus[item.dataset.move] ?? {};
  for (const row of document.querySelectorAll("[data-step]")) {
    row.classList.toggle("marked", charted.includes(Number(row.dataset.step)));
  }
  reveal(document.querySelector(".row.marked"));
  const named = steps.length > 12 ? `${steps.length} steps` : `step${steps.length > 1 ? "s" : ""} ${steps.join(", ")}`;
  const about = plan === undefined ? "no one plan" : steps.length ? named : "the plan as a whole";
  showPlan(data.plans[plan], `Move ${item.dataset.move} is about ${about}.`, steps);
}

function showPlan(plan, caption, marked) {
  if (!subject) return;
  const [heading, lead, list] = subject.children;
  heading.textContent = plan?.title ?? "";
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

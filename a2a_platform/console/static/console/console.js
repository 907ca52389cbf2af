// What every page does: theme, menus, copying, tabs, confirmations, local times and live regions.
import { all, on } from "./dom.js";
import "./forms.js";

const root = document.documentElement;

on("click", "[data-theme-toggle]", () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  document.cookie = `theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
});

on("click", ".menu-button", (button) => (button.ariaExpanded = button.ariaExpanded !== "true"));
on("change", "[data-submit] select", (select) => select.form.requestSubmit());
on("click", "html", (_, event) => all(".switcher[open]").forEach((menu) => (menu.open = menu.contains(event.target))));
on("keydown", ".switcher[open]", (menu, event) => {
  if (event.key !== "Escape") return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

on("click", "[data-copy]", async (button) => {
  const source = button.previousElementSibling;
  getSelection().selectAllChildren(source);
  // Over plain HTTP, anywhere but on this machine, browsers have only the older way.
  await (navigator.clipboard?.writeText(source.textContent) ?? document.execCommand("copy"));
  const label = button.querySelector("span");
  label.dataset.before ??= label.textContent;
  label.textContent = button.dataset.copy;
  setTimeout(() => (label.textContent = label.dataset.before), 1500);
});

function select(chosen) {
  for (const tab of all("[role=tab]", chosen.parentElement)) {
    tab.ariaSelected = tab === chosen;
    tab.tabIndex = tab === chosen ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  chosen.focus();
}
on("click", "[role=tab]", select);
on("keydown", "[role=tab]", (tab, event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const tabs = all("[role=tab]", tab.parentElement);
  if (step) select(tabs.at((tabs.indexOf(tab) + step) % tabs.length));
});

on("submit", "form[data-confirm]", (form, event) => {
  event.preventDefault();
  const dialog = document.getElementById("confirm");
  dialog.querySelector("p").textContent = form.dataset.confirm;
  dialog.querySelector("[value=yes]").textContent = event.submitter.textContent;
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue === "yes" && form.submit();
  dialog.showModal();
});

const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
const relative = new Intl.RelativeTimeFormat(root.lang);
const full = new Intl.DateTimeFormat(root.lang, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
const clock = new Intl.DateTimeFormat(root.lang, {
  hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3, hourCycle: "h23",
});

function showTimes() {
  for (const element of all("time[data-style]")) {
    const at = new Date(element.dateTime);
    const seconds = (at - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? UNITS.at(-1);
    const today = at.toDateString() === new Date().toDateString();
    element.title = full.format(at);
    if (element.dataset.style === "relative") element.textContent = relative.format(Math.round(seconds / size), unit);
    else element.textContent = element.dataset.style === "clock" && today ? clock.format(at) : element.title;
  }
}

// While a page has an element with data-refresh, it is read again, and each data-live region that changed is replaced.
const sources = new Map(all("[data-live]").map((region) => [region.id, region.innerHTML]));

function replace(fresh) {
  const region = document.getElementById(fresh.id);
  const selection = getSelection();
  if (!region || sources.get(fresh.id) === fresh.innerHTML) return true;
  if (!selection.isCollapsed && region.contains(selection.anchorNode)) return false;
  const controls = () => all("a, button, summary, [tabindex]", region);
  const focused = controls().indexOf(document.activeElement);
  const opened = new Map(all("details[id]", region).map((details) => [details.id, details.open]));
  sources.set(fresh.id, fresh.innerHTML);
  region.replaceChildren(...fresh.childNodes);
  for (const details of all("details[id]", region)) details.open = opened.get(details.id) ?? details.open;
  controls()[focused]?.focus({ preventScroll: true });
  return true;
}

async function follow() {
  let marker = document.querySelector("[data-refresh]")?.dataset;
  while (marker) {
    await new Promise((resolve) => setTimeout(resolve, marker.refresh * 1000));
    if (document.hidden || document.querySelector("dialog[open]")) continue;
    // A page that knows its version answers with nothing until that changes.
    const text = await fetch(location.href, { headers: { "X-Seen": marker.version ?? "" } })
      .then((response) => response.status < 500 && response.text())
      .catch(() => "");
    if (!text) continue;
    const page = new DOMParser().parseFromString(text, "text/html");
    if (all("[data-live]", page).map(replace).every(Boolean)) marker = page.querySelector("[data-refresh]")?.dataset;
    showTimes();
  }
}

// A page that shows a secret answers a POST. Reloading it must not make another.
const after = document.querySelector("[data-address]");
if (after) history.replaceState(null, "", after.dataset.address);

showTimes();
setInterval(showTimes, 5000);
follow();

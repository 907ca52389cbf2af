// Lists of entries in a form, the card's preview and the connection test.
import { all, make, on } from "./dom.js";

const changed = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));

on("click", "[data-add]", (button) => {
  const prefix = button.dataset.add;
  const total = button.form.elements[`${prefix}-TOTAL_FORMS`];
  const template = document.getElementById(`${prefix}-template`);
  // The template holds only our own empty form.
  template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll(`${prefix}-__prefix__`, `${prefix}-${total.value++}`));
  template.previousElementSibling.querySelector("input:not([type=hidden])").focus();
});

on("click", "[data-remove]", (button) => {
  const entry = button.closest(".entry");
  button.form.elements[`${button.dataset.remove}-DELETE`].value = "on";
  entry.hidden = true;
  entry.parentElement.querySelector(":scope > div > [data-add]").focus();
  changed(entry);
});

/** Post the form aside from the page, and put each error beside its field. */
async function check(form, url, signal) {
  const response = await fetch(url, { method: "POST", body: new FormData(form), signal });
  const answer = await response.json();
  for (const list of all(".errorlist[id]", form)) {
    const problems = answer.errors[list.id] ?? [];
    list.replaceChildren(...problems.map((problem) => make("li", {}, problem)));
    document.getElementById(list.id.replace(/_error$/, ""))?.setAttribute("aria-invalid", problems.length > 0);
    if (problems.length) list.closest("details")?.setAttribute("open", "");
  }
  return answer.result;
}

let previewing;
on("input", "form[data-preview]", (form) => {
  previewing?.abort();
  const { signal } = (previewing = new AbortController());
  setTimeout(async () => {
    const result = await check(form, form.dataset.preview, signal).catch(() => null);
    if (signal.aborted) return;
    const panel = document.querySelector(".preview");
    panel.classList.toggle("stale", !result);
    panel.querySelector(".badge").hidden = Boolean(result);
    if (result) panel.querySelector("pre").textContent = result;
  }, 250);
});

on("click", "[data-test]", async (button) => {
  const output = button.form.querySelector("output");
  const say = (className, textContent) => Object.assign(output, { className, textContent });
  button.disabled = true;
  say("muted", output.dataset.busy);
  const result = await check(button.form, button.dataset.test).catch(() => null);
  say(result ? "success" : "error", result ?? output.dataset.failed);
  button.disabled = false;
  (button.form.querySelector("[aria-invalid=true]") ?? button).focus();
});

document.querySelector("[aria-invalid=true]")?.focus();

// The server refuses a larger body outright, with no page to say why.
on("change", "input[data-max-bytes]", (input) => {
  const tooLarge = input.files[0]?.size > input.dataset.maxBytes;
  document.getElementById(`${input.id}_error`).replaceChildren(...(tooLarge ? [make("li", {}, input.form.dataset.tooLarge)] : []));
  if (tooLarge) input.value = "";
});

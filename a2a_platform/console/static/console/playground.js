// A conversation with an agent. Showing a frame twice changes nothing, so a stream can start over from a snapshot.
import { Client, Refusal, newId } from "./a2a.js";
import { make, on } from "./dom.js";
import { appendParts, partOf } from "./parts.js";

const ENDED = /_(COMPLETED|FAILED|CANCELED|REJECTED)$/;
const ASKING = /_REQUIRED$/;
const MOST_FRAMES = 500;
// Base64 adds a third, and a request may be 16 MiB.
const MOST_FILE_BYTES = 11 * 1024 * 1024;

const [form, conversation, frames, text, data, picker, chips, send, cancel, standing] =
  "composer conversation frames text data files chips send cancel standing".split(" ").map((id) => document.getElementById(id));
const client = new Client(form.dataset, record);
const seen = new Set();
const artifacts = new Map();
let files = [];
let contextId, task, following, sending;

function scrolling(pane, change) {
  const atEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 80;
  change();
  if (atEnd) pane.scrollTop = pane.scrollHeight;
}

function record(direction, frame) {
  const [kind, body] = Object.entries(frame.result ?? {})[0] ?? [];
  const title = [direction, frame.method ?? (frame.error ? "error" : kind), body?.status?.state ?? ""].join(" ");
  const details = make("details", {}, make("summary", {}, title), make("pre", { className: "code" }, JSON.stringify(frame, null, 2).slice(0, 50_000)));
  scrolling(frames, () => frames.append(details));
  if (frames.childElementCount > MOST_FRAMES) frames.firstElementChild.remove();
}

function bubble(kind, parts, caption = "") {
  const holder = make("div", { className: "parts" });
  appendParts(holder, parts);
  conversation.querySelector(".empty")?.remove();
  conversation.append(make("div", { className: `bubble ${kind}` }, make("span", { className: "caption" }, caption), holder));
  return holder;
}

function complain(problem) {
  bubble("problem", [{ text: problem }]);
  conversation.scrollTop = conversation.scrollHeight;
}

function showMessage(message, kind) {
  if (!message || seen.has(message.messageId)) return;
  seen.add(message.messageId);
  const schema = message.metadata?.answerSchema;
  bubble(message.role === "ROLE_USER" ? "mine" : kind, [...message.parts, ...(schema ? [{ data: schema }] : [])]);
}

function showArtifact(artifact, append) {
  const key = `${task.id} ${artifact.artifactId}`;
  if (!artifacts.has(key)) artifacts.set(key, bubble("", [], artifact.name));
  if (!append) artifacts.get(key).replaceChildren();
  appendParts(artifacts.get(key), artifact.parts);
}

function stateLine() {
  const link = make("a", { href: `${form.dataset.tasksUrl}${task.id}/` }, form.dataset.timeline);
  return [document.getElementById(task.state).content.cloneNode(true), link];
}

function showStatus({ state, message }) {
  task.state = state;
  showMessage(message, ASKING.test(state) ? "question" : /FAILED|REJECTED/.test(state) ? "problem" : ENDED.test(state) ? "" : "aside");
  if (!ENDED.test(state)) return;
  conversation.append(make("div", { className: "row small" }, ...stateLine()));
  task = null;
}

function show({ task: snapshot, message, statusUpdate, artifactUpdate }) {
  contextId = (snapshot ?? message)?.contextId ?? contextId;
  sending = false;
  if (snapshot) task = { id: snapshot.id };
  scrolling(conversation, () => {
    showMessage(message, "");
    for (const earlier of snapshot?.history ?? []) showMessage(earlier, "aside");
    for (const artifact of snapshot?.artifacts ?? []) showArtifact(artifact, false);
    if (artifactUpdate) showArtifact(artifactUpdate.artifact, artifactUpdate.append);
    if (snapshot ?? statusUpdate) showStatus((snapshot ?? statusUpdate).status);
  });
  showControls();
}

function showControls() {
  const asking = ASKING.test(task?.state);
  send.disabled = Boolean(sending || (task && !asking));
  cancel.hidden = !task;
  text.placeholder = asking ? text.dataset.answer : text.dataset.message;
  if (standing.dataset.state !== task?.state) standing.replaceChildren(...(task ? stateLine() : []));
  standing.dataset.state = task?.state;
  chips.replaceChildren(...files.map((file) => make("button", { type: "button", className: "button small", file }, `${file.name} ×`)));
}

/** Send, then follow the task until it ends: also while it asks, since a timeout or a callback may move it on. */
async function converse(message, restore) {
  following?.abort();
  const { signal } = (following = new AbortController());
  if (!task) client.lastEventId = "";
  let request = ["SendStreamingMessage", { message }];
  do {
    try {
      for await (const result of client.call(...request, signal)) show(result);
    } catch (error) {
      if (signal.aborted) return;
      if (sending) restore();
      else if (error instanceof Refusal && !error.passing) task = null;
      if (sending || !task) complain(error instanceof Refusal ? error.message : form.dataset.unreachable);
    }
    sending = false;
    showControls();
    await new Promise((resolve) => setTimeout(resolve, 1000));
    request = ["SubscribeToTask", { id: task?.id }];
  } while (task && !signal.aborted);
}

async function composed() {
  const parts = text.value.trim() ? [{ text: text.value }] : [];
  if (!data.hidden && data.value.trim()) parts.push({ data: JSON.parse(data.value) });
  if (files.reduce((sum, file) => sum + file.size, 0) > MOST_FILE_BYTES) throw new Error(form.dataset.tooLarge);
  return [...parts, ...(await Promise.all(files.map(partOf)))];
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (send.disabled) return;
  send.disabled = true;
  const parts = await composed().catch((error) => complain(error.message));
  if (!parts?.length) return showControls();
  const message = { messageId: newId(), role: "ROLE_USER", parts, contextId, taskId: task?.id };
  const draft = [text.value, data.value, files];
  [text.value, data.value, files, sending] = ["", "", [], true];
  showMessage(message);
  showControls();
  conversation.scrollTop = conversation.scrollHeight;
  text.focus();
  converse(message, () => ([text.value, data.value, files] = draft));
});

// While Hangul is being composed, Enter only finishes the syllable.
text.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});

function attach(added) {
  files = [...files, ...added];
  picker.value = "";
  showControls();
}
picker.addEventListener("change", () => attach(picker.files));
text.addEventListener("paste", (event) => attach(event.clipboardData.files));

on("click", "#chips button", (chip) => {
  files = files.filter((file) => file !== chip.file);
  showControls();
  text.focus();
});
on("click", "#with-data", (button) => {
  data.hidden = !data.hidden;
  button.ariaPressed = !data.hidden;
  (data.hidden ? text : data).focus();
});
on("click", "[data-example]", (button) => {
  text.value = button.dataset.example;
  form.requestSubmit();
});
// The stream that follows the task reports its end.
on("click", "#cancel", () => client.call("CancelTask", { id: task.id }).next().catch((error) => complain(error.message)));

showControls();

// The scenario of test_official_clients.py, on @a2a-js/sdk. It knows the card's URL and an API key.
import { SendMessageRequest, TaskPushNotificationConfig, taskStateToJSON } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";

const job = JSON.parse(process.argv.at(-1));
const fetchImpl = (url, init) => fetch(url, { ...init, headers: { ...init?.headers, "X-API-Key": job.apiKey } });
const Transport = job.binding === "JSONRPC" ? JsonRpcTransportFactory : RestTransportFactory;
const client = await new ClientFactory({ transports: [new Transport({ fetchImpl })] }).createFromUrl(`${job.url}/`);

const request = (text, taskId, configuration) =>
  SendMessageRequest.fromJSON({
    message: { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }], taskId },
    configuration,
  });
const textOf = (holder) => holder?.parts.map((part) => part.content.value).join("") ?? "";
const stateOf = ({ status }) => taskStateToJSON(status.state).slice("TASK_STATE_".length).toLowerCase().replace("_", "-");
const errorOf = (work) => work.then(() => null, (error) => error.name);

async function all(stream) {
  const events = [];
  for await (const event of stream) events.push(event.payload.value);
  return events;
}

const report = {};

const events = await all(client.sendMessageStream(request("count 20")));
report.streamed = [events.map((event) => textOf(event.artifact)).join(""), stateOf(events.at(-1))];

const asked = (await all(client.sendMessageStream(request("ask")))).at(-1);
const done = await client.sendMessage(request("Ada", asked.taskId));
report.turns = [stateOf(asked), textOf(asked.status.message), stateOf(done), textOf(done.artifacts[0])];
report.reply = textOf(await client.sendMessage(request("hi")));

const taskPushNotificationConfig = { url: job.webhook, token: "secret" };
report.pushed = (await client.sendMessage(request("count 3", "", { returnImmediately: true, taskPushNotificationConfig }))).id;

const { id } = await client.sendMessage(request("sleep", "", { returnImmediately: true }));
const made = await client.createTaskPushNotificationConfig(TaskPushNotificationConfig.fromJSON({ taskId: id, url: job.webhook }));
report.config = (await client.getTaskPushNotificationConfig({ taskId: id, id: made.id })).url;
report.cancelled = stateOf(await client.cancelTask({ id }));

report.errors = [
  await errorOf(client.getTask({ id: "missing" })),
  await errorOf(all(client.sendMessageStream(request("hi", "missing")))),
  await errorOf(all(client.resubscribeTask({ id: done.id }))),
];
console.log(JSON.stringify(report));

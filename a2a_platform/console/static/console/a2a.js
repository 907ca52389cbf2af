// A client of one agent's JSON-RPC endpoint, with tokens from the console.

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.passing = status === 401 || status === 429 || status >= 500;
  }
}

const TOKEN_MILLISECONDS = 5 * 60 * 1000;

export function newId() {
  // crypto.randomUUID is missing over plain HTTP.
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(16).padStart(8, "0")).join("");
}

/** `record(direction, frame)` hears of everything that is sent and received. */
export class Client {
  #token;
  #expires = 0;
  #requests = 0;
  lastEventId = "";

  constructor({ endpoint, tokenUrl, csrf, extensions, signedOut }, record) {
    Object.assign(this, { endpoint, tokenUrl, csrf, extensions, signedOut, record });
  }

  async #bearer() {
    if (Date.now() > this.#expires) {
      const response = await fetch(this.tokenUrl, { method: "POST", headers: { "X-CSRFToken": this.csrf } });
      if (!response.ok || response.redirected) throw new Refusal(this.signedOut, response.status);
      this.#token = (await response.json()).token;
      this.#expires = Date.now() + TOKEN_MILLISECONDS;
    }
    return `Bearer ${this.#token}`;
  }

  /** Yields the one result, or each of a stream's. */
  async *call(method, params, signal) {
    const request = { jsonrpc: "2.0", id: ++this.#requests, method, params };
    const headers = { Authorization: await this.#bearer(), "A2A-Version": "1.0", "Content-Type": "application/json" };
    if (this.extensions) headers["A2A-Extensions"] = this.extensions;
    if (method === "SubscribeToTask" && this.lastEventId) headers["Last-Event-ID"] = this.lastEventId;
    this.record("→", request);
    const response = await fetch(this.endpoint, { method: "POST", headers, body: JSON.stringify(request), signal, credentials: "omit" });
    const streamed = response.headers.get("Content-Type")?.startsWith("text/event-stream");
    for await (const envelope of streamed ? this.#events(response) : [await response.json()]) {
      this.record("←", envelope);
      if (envelope.error) {
        if (response.status === 401) this.#expires = 0;
        // An error within a stream is a token that ran out, or a server that is stopping.
        throw new Refusal(envelope.error.message, streamed ? 503 : response.status);
      }
      yield envelope.result;
    }
  }

  async *#events(response) {
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    let id = "";
    for (let piece; !(piece = await reader.read()).done; ) {
      const lines = (rest + piece.value).split("\n");
      rest = lines.pop();
      for (const line of lines) {
        if (line.startsWith("id:")) id = line.slice(3).trim();
        if (!line.startsWith("data:")) continue;
        this.lastEventId = id || this.lastEventId;
        yield JSON.parse(line.slice(5));
      }
    }
  }
}

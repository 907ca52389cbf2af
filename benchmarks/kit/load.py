"""A light A2A client that checks every answer, and closed loops of such clients."""

import asyncio
import statistics
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import aiohttp
from pydantic_core import from_json, to_json

Side = TypeVar("Side")

COMPLETED = "TASK_STATE_COMPLETED"


@dataclass(frozen=True)
class Target:
    url: str
    headers: dict[str, str]


def message(text: str, **fields: Any) -> dict[str, Any]:
    return {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [{"text": text}], **fields}


def text_of(task: dict[str, Any]) -> str:
    return "".join(part["text"] for artifact in task.get("artifacts", []) for part in artifact["parts"])


class Client:
    """Use it in an `async with`. The texts that it sends are the commands of `benchmarks.kit.agents.worker`."""

    def __init__(self, target: Target, version: str = "1.0") -> None:
        self.url = target.url
        headers = {**target.headers, "A2A-Version": version, "Content-Type": "application/json"}
        self.http = aiohttp.ClientSession(
            headers=headers,
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
            read_bufsize=2**20,
        )

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.http.close()

    def _post(self, method: str, params: dict[str, Any]) -> Any:
        return self.http.post(self.url, data=to_json({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))

    async def call(self, method: str, params: dict[str, Any]) -> Any:
        async with self._post(method, params) as response:
            answer = from_json(await response.read())
        assert "result" in answer, answer
        return answer["result"]

    async def send(self, text: str, configuration: dict[str, Any] | None = None, **fields: Any) -> dict[str, Any]:
        params = {"message": message(text, **fields)} | ({"configuration": configuration} if configuration else {})
        return (await self.call("SendMessage", params))["task"]

    async def start(self, text: str, **configuration: Any) -> dict[str, Any]:
        return await self.send(text, {"returnImmediately": True, **configuration})

    async def echo(self, text: str = "x" * 100) -> dict[str, Any]:
        task = await self.send(text)
        assert task["status"]["state"] == COMPLETED and text_of(task) == text, task
        return task

    async def events(self, method: str, params: dict[str, Any]) -> AsyncIterator[dict[str, Any]]:
        async with self._post(method, params) as response:
            assert response.content_type == "text/event-stream", await response.text()
            rest = b""
            async for piece in response.content.iter_any():
                *lines, rest = (rest + piece).split(b"\n")
                for line in lines:
                    if line.startswith(b"data:"):
                        yield from_json(line[5:])["result"]

    async def chunks(self, count: int) -> None:
        text, state = [], ""
        async for event in self.events("SendStreamingMessage", {"message": message(f"chunks {count}")}):
            if "artifactUpdate" in event:
                text += [part["text"] for part in event["artifactUpdate"]["artifact"]["parts"]]
            elif "statusUpdate" in event:
                state = event["statusUpdate"]["status"]["state"]
        assert state == COMPLETED and "".join(text) == "".join(f"{number} " for number in range(count))


@dataclass(frozen=True)
class Timing:
    per_second: float
    median_ms: float


async def timed(once: Callable[[], Awaitable[Any]], clients: int, seconds: float) -> Timing:
    """Each client calls again as soon as it is answered. A fifth as long again, beforehand, warms things up.

    There the clients start one by one. Connections opened together can all go to one of the peer's two workers.
    """
    latencies: list[float] = []

    async def client(delay: float, until: float) -> None:
        await asyncio.sleep(delay)
        while (started := time.perf_counter()) < until:
            await once()
            latencies.append(time.perf_counter() - started)

    for length, gap in ((seconds / 5, seconds / 6 / clients), (seconds, 0)):
        latencies.clear()
        began = time.perf_counter()
        await asyncio.gather(*(client(number * gap, began + length) for number in range(clients)))
    return Timing(len(latencies) / (time.perf_counter() - began), statistics.median(latencies) * 1000)


async def in_turns(measure: Callable[[Side], Awaitable[float]], sides: Sequence[Side], rounds: int) -> list[float]:
    """Each side's median. A shared machine's speed drifts within seconds, so the sides take short turns."""
    figures = [[await measure(side) for side in sides] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*figures, strict=True)]


async def repeat(once: Callable[[], Awaitable[Any]], count: int, clients: int) -> float:
    """Seconds taken by `count` calls."""
    left = iter(range(count))

    async def client() -> None:
        for _ in left:
            await once()

    began = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(clients)))
    return time.perf_counter() - began

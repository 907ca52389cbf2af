"""A client that behaves as the docs advise: it repeats a send that got no answer, and resumes a broken stream."""

import asyncio
import json

import aiohttp

from tests.protocol.conftest import assert_whole, state


class Follower:
    def __init__(self, http, urls, chance):
        self._http, self._urls, self._chance = http, urls, chance
        self.events = []
        self.breaks = 0

    async def _persist(self, attempt):
        while True:
            try:
                return await attempt(self._chance.choice(self._urls))
            except (aiohttp.ClientError, ConnectionError, TimeoutError):
                self.breaks += 1
                await asyncio.sleep(0.3)

    async def _call(self, verb, path, body=None):
        async def attempt(url):
            async with self._http.request(verb, f"{url}/{path}", json=body) as response:
                await _check(response)
                return await response.json()

        return await self._persist(attempt)

    async def _send(self, message_id, parts, configuration, **fields):
        message = {"messageId": message_id, "role": "ROLE_USER", "parts": parts, **fields}
        body = {"message": message, "configuration": {"returnImmediately": True, **configuration}}
        return (await self._call("POST", "message:send", body))["task"]["id"]

    async def _listen(self, url):
        """Until the stream closes. A resumed one starts with the task as of the last event, which must agree."""
        after = self.events[-1][0] if self.events else 1
        resume = {"Last-Event-ID": str(after)}
        async with self._http.get(f"{url}/tasks/{self.task_id}:subscribe", headers=resume) as response:
            await _check(response)
            async for line in response.content:
                if not line.endswith(b"\n") or line.startswith(b"event: error"):
                    raise ConnectionError
                if line.startswith(b"id: "):
                    number = int(line[4:])
                elif line.startswith(b"data: "):
                    event = json.loads(line[6:])
                    if "task" in event and self.events:
                        assert number == after
                        assert_whole(self.events, event["task"])
                    else:
                        self.events.append((number, event))
                    if self._state() in ("INPUT_REQUIRED", "COMPLETED", "FAILED") and number > after:
                        return

    def _state(self):
        newest = self.events[-1][1] if self.events else {}
        return state(newest["statusUpdate"]) if "statusUpdate" in newest else ""

    async def follow(self, name, order, configuration):
        """Returns the finished task, as GetTask gives it."""
        self.task_id = await self._send(name, [{"data": order}], configuration)
        while self._state() not in ("COMPLETED", "FAILED"):
            await self._persist(self._listen)
            if self._state() == "INPUT_REQUIRED":
                await self._send(f"{name} answer", [{"text": "yes"}], {}, taskId=self.task_id)
        return await self._call("GET", f"tasks/{self.task_id}")


async def _check(response):
    if response.status == 503:
        raise ConnectionError
    assert response.status == 200, await response.text()

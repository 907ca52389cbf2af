"""The URLs that `wait_for` and `require_auth` hand to outside systems. Knowing one is the right to use it."""

import hmac
from urllib.parse import parse_qsl

from a2a_platform.protocol import bulk
from a2a_platform.protocol.errors import NotFound, ParseError, TaskNotFound, TransportError
from a2a_platform.protocol.ids import new_id
from a2a_platform.protocol.types import Message, Part, Role
from a2a_platform.web.consumer import HttpConsumer
from tasks.lifecycle import funnel, journal
from tasks.lifecycle.draft import Draft
from tasks.streams import hub

_UNKNOWN = "There is no such callback."


class Gone(TransportError):
    reason, http_status = "CALLBACK_CLOSED", 410


class Callback(HttpConsumer):
    methods = ("POST", "PUT")

    async def handle(self) -> None:
        hub.start()
        body = await self.body()
        message = Message(message_id=new_id(), role=Role.USER, parts=[self._part(body)])

        def deliver(draft: Draft) -> None:
            entry = journal.read(draft.id, self.params["key"])
            if not (entry and entry.kind in ("callback", "auth")):
                raise NotFound(_UNKNOWN)
            if not hmac.compare_digest(entry.check, self.params["secret"]):
                raise NotFound(_UNKNOWN)
            # The first delivery counts. Senders retry, so a later one succeeds too.
            if entry.state == "done" or entry.key in draft.pending.entries:
                return
            if entry.state != "waiting" or draft.finished:
                raise Gone("The task no longer waits for this callback.")
            journal.settle(draft, entry, "done", draft.stamp(message))

        try:
            await funnel.change(self.params["task"], deliver, len(body), hot=True)
        except TaskNotFound:
            raise NotFound(_UNKNOWN) from None
        await self.respond(b"{}")

    def _part(self, body: bytes) -> Part:
        media_type = self.headers.get("content-type", "").partition(";")[0].strip().lower()
        try:
            if body and (media_type == "application/json" or media_type.endswith("+json")):
                return Part(data=bulk.parse(body))
            if media_type == "application/x-www-form-urlencoded":
                return Part(data=dict(parse_qsl(body.decode(), keep_blank_values=True, max_num_fields=1000)))
            if media_type.startswith("text/") or not body:
                return Part(text=body.decode())
        except ValueError as error:
            raise ParseError(f"The body is not valid {media_type}: {error}.") from None
        return Part(raw=body, media_type=media_type)

"""Zips, a server for bundles to call, and deploying over HTTP."""

import io
import threading
import zipfile
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.harness import eventually
from tests.harness.clients import Agent

WORKER = (Path(__file__).parent / "projects/worker/agent.py").read_text()
UNRULY = (Path(__file__).parent / "projects/unruly/agent.py").read_text()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def upload(tenant, slug, content, **params):
    body = content if isinstance(content, bytes) else zipped(content)
    headers = {"Content-Type": "application/zip"}
    return tenant.api.post(f"agents/{slug}/bundles/", content=body, params=params, headers=headers)


def finished(tenant, slug, response):
    assert response.status_code == 202, response.text

    def build():
        found = tenant.api.get(f"agents/{slug}/bundles/{response.json()['id']}/").json()
        return found if found["finishedAt"] else None

    return eventually(build, timeout=60)


def deploy(tenant, files, slug="bundle", **params):
    build = finished(tenant, slug, upload(tenant, slug, files, **params))
    assert build["state"] == "deployed", build
    return Agent(tenant.api.get(f"agents/{slug}/").json(), f"{tenant.url}/{slug}")


def answer(task):
    task = task.get("task", task)
    assert task["status"]["state"] == "TASK_STATE_COMPLETED", task
    part = task["artifacts"][-1]["parts"][0]
    return part.get("text", part.get("data"))


class Server(ThreadingHTTPServer):
    """Serves `files`, or else a path's last word. A path with `gate` in it waits until `gate` is set."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.calls, self.files, self.gate = Counter(), {}, threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.gate.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Its clients are killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.calls[self.path] += 1
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        if "gate" in self.path:
            self.server.gate.wait(60)
        body = self.server.files.get(self.path, self.path.rpartition("/")[2].encode())
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "max-age=600")
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


def index(prefix, name, source):
    """The files of a package index that has one wheel, for `Server.files`."""
    wheel, about = f"{name}-1.0-py3-none-any.whl", f"{name}-1.0.dist-info"
    files = {
        f"{name}.py": source,
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in (*files, f"{about}/RECORD"))
    return {f"{prefix}/{name}/": f'<a href="/{wheel}">{wheel}</a>'.encode(), f"/{wheel}": zipped(files)}

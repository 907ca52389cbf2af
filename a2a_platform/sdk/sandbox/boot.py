"""The first code in a sandbox, run as a script: `boot.py SOCKET JOB RLIMITS`.

No code of the tenant's has run yet, so the worker can trust what this hands over: a socket that listens inside the
sandbox's network, on which the worker serves the proxy, and the folders from which its watchdog measures the sandbox.
"""

import json
import os
import resource
import site
import socket
import sys
from importlib import import_module
from urllib.parse import urlsplit


def main() -> None:
    descriptor, job, rlimits = sys.argv[1:]
    channel = socket.socket(fileno=int(descriptor))
    channel.set_inheritable(False)
    for name, limit in json.loads(rlimits).items():
        kind = getattr(resource, name)
        ceiling = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling),) * 2)
    # When the machine is short of CPU or memory, the platform comes first.
    os.nice(5)
    with open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")

    proxy = urlsplit(os.environ["A2A_PROXY"])
    handed = [socket.create_server((proxy.hostname, proxy.port), backlog=1024).detach()]
    handed += [os.open(folder, os.O_RDONLY) for folder in ("/proc", "/tmp", "/dev/shm")]
    socket.send_fds(channel, [b"+"], handed)
    for each in handed:
        os.close(each)
    if not channel.recv(1):
        return

    site.addsitedir("/bundle/packages")
    sys.path.append("/platform")
    import_module(f"a2a_platform.sdk.sandbox.{job}").main(channel)


if __name__ == "__main__":
    main()

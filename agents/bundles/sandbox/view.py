"""What a sandbox sees of this machine: system libraries, Python's standard library, and the SDK with what it needs."""

import os
import site
import ssl
import sys
import sysconfig
from functools import cache
from importlib import metadata
from pathlib import Path

from django.conf import settings

import a2a_platform

PYTHON = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
BOOT = "/platform/a2a_platform/sdk/sandbox/boot.py"
PROXY = "http://127.0.0.1:61080"
USER_ID = 65534

_PACKAGE = Path(a2a_platform.__file__).resolve().parent
_SDK_NEEDS = ("pydantic", "jsonschema", "pyjwt", "cryptography", "rfc8785")
_SYSTEM = ("bin", "lib", "lib32", "lib64", "libexec", "include", "share")
_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


def environment(cpus: int) -> dict[str, str]:
    return {
        "PATH": f"/bundle/packages/bin:{os.path.dirname(PYTHON)}:/usr/bin:/bin",
        "PYTHONPATH": "/bundle/packages:/platform",
        "HOME": "/tmp",
        "LANG": "C.UTF-8",
        **dict.fromkeys(("A2A_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), PROXY),
        **dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"), _CERTIFICATES),
        # Numerical libraries would otherwise start a thread for each of the machine's cores.
        **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(cpus)),
    }


@cache
def mounts() -> dict[str, str]:
    """Each path inside, and the path here that it shows, read-only."""
    prefix = os.path.realpath(sys.base_prefix)
    paths = [f"{root}/{name}" for root in ("", "/usr") for name in _SYSTEM]
    paths += ["/etc/ld.so.cache", "/etc/alternatives", "/etc/mime.types"]
    if prefix != "/usr":
        paths += [f"{prefix}/lib", f"{prefix}/lib64", f"{prefix}/include", PYTHON]
    found = {path: path for path in paths if os.path.exists(path)}
    if prefix != "/usr":
        found |= {os.path.join(os.path.dirname(PYTHON), name): PYTHON for name in ("python", "python3")}
    for name in ("__init__.py", "sdk", "protocol"):
        found[f"/platform/a2a_platform/{name}"] = str(_PACKAGE / name)
    return found | {f"/platform/{path.name}": str(path) for path in _sdk_dependencies()}


@cache
def hidden() -> list[str]:
    """Folders of the platform's that happen to lie within one that is shown."""
    installed = [*site.getsitepackages([sys.prefix, sys.base_prefix]), str(_PACKAGE.parent)]
    private = {Path(folder).resolve() for folder in (*installed, str(settings.A2A_DATA_DIR), os.getcwd())}
    library = Path(sysconfig.get_path("stdlib")).resolve()
    private = {folder for folder in private if folder.is_dir() and not library.is_relative_to(folder)}
    return sorted(
        str(inside / folder.relative_to(shown))
        for inside, shown in ((Path(inside), Path(here).resolve()) for inside, here in mounts().items())
        for folder in private
        if shown in folder.parents and not any(shown in outer.parents for outer in private & {*folder.parents})
    )


@cache
def files() -> dict[str, bytes]:
    """Files that exist only inside."""
    authorities = (ssl.get_default_verify_paths().cafile or _CERTIFICATES, settings.A2A_OUTBOUND_CA_FILE)
    return {
        "/etc/passwd": b"agent:x:%d:%d::/tmp:/bin/sh\n" % (USER_ID, USER_ID),
        "/etc/group": b"agent:x:%d:\n" % USER_ID,
        "/etc/hosts": b"127.0.0.1 localhost sandbox\n",
        _CERTIFICATES: b"\n".join(Path(file).read_bytes() for file in authorities if os.path.isfile(file)),
    }


def _sdk_dependencies() -> set[Path]:
    from packaging.requirements import Requirement

    paths: set[Path] = set()
    names = list(_SDK_NEEDS)
    for name in names:
        distribution = metadata.distribution(name)
        tops = {line.partition(",")[0].partition("/")[0] for line in (distribution.read_text("RECORD") or "").split()}
        paths |= {Path(str(distribution.locate_file(top))) for top in tops - {"..", "__pycache__"}}
        for needed in map(Requirement, distribution.requires or ()):
            if needed.name not in names and (not needed.marker or needed.marker.evaluate({"extra": ""})):
                names.append(needed.name)
    return {path for path in paths if path.exists()}

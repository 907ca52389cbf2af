"""A seccomp filter against the system calls that would dodge a limit, and the kernel's riskiest interfaces."""

import errno
import platform
import struct

# Each machine's AUDIT_ARCH, and its column in the table below.
_MACHINES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}

_MISSING = {
    # Memory that belongs to no process, which the watchdog could not count.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    "mq_open": (240, 180),
    # No agent needs these.
    "ptrace": (101, 117),
    "process_vm_writev": (311, 271),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
}
# It seems to succeed, since libraries call it unasked, but the sandbox stays on its own cores.
_SCHED_SETAFFINITY = (203, 122)
_SOCKET = (41, 198)
# The one family that no network namespace confines: it leads to a virtual machine's host.
_AF_VSOCK = 40

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_NUMBER, _ARCH, _FIRST_ARGUMENT = 0, 4, 16
_X32 = 0x40000000


def program() -> bytes:
    """Classic BPF. Raises KeyError on a machine whose system call numbers are not listed here."""
    arch, column = _MACHINES[platform.machine()]
    missing = (_RETURN, 0, 0, _ERRNO | errno.ENOSYS)
    lines = [(_LOAD, 0, 0, _ARCH), (_IF_EQUAL, 1, 0, arch), missing]
    lines += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32), missing]
    for numbers in _MISSING.values():
        lines += [(_IF_EQUAL, 0, 1, numbers[column]), missing]
    lines += [(_IF_EQUAL, 0, 1, _SCHED_SETAFFINITY[column]), (_RETURN, 0, 0, _ERRNO)]
    lines += [(_IF_EQUAL, 0, 3, _SOCKET[column]), (_LOAD, 0, 0, _FIRST_ARGUMENT), (_IF_EQUAL, 0, 1, _AF_VSOCK), missing]
    lines += [(_RETURN, 0, 0, _ALLOW)]
    return b"".join(struct.pack("HBBI", *line) for line in lines)

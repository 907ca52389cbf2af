"""A2A 0.3, as a translation of wire forms to and from 1.0. Nothing past the edge knows that 0.3 exists.

A server calls `read_params`, `write_result` and `write_event`; a client calls `write_params` and `read_event`.
"""

from a2a_platform.protocol.v03.read import read_event, read_params
from a2a_platform.protocol.v03.vocabulary import METHODS
from a2a_platform.protocol.v03.write import write_event, write_params, write_result, write_task

__all__ = ["METHODS", "read_event", "read_params", "write_event", "write_params", "write_result", "write_task"]

"""Tells open streams that this process is stopping, so that their clients resume on another."""

import threading

stopping = threading.Event()

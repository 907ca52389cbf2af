"""What agent authors import."""

from a2a_platform.sdk.definition import Agent, agent

__all__ = ["Agent", "agent"]

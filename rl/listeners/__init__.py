"""Listeners: recognisers that tell the environment which task word a segment is."""

from rl.listeners.base import LISTENERS, Listener, ListenerConfig, make_listener
from rl.listeners.cache import listen, open_cache

__all__ = ["LISTENERS", "Listener", "ListenerConfig", "listen", "make_listener", "open_cache"]

"""A notification that has yet to reach every channel."""

from msgspec import Struct


class Notification(Struct, frozen=True):
    id: str
    at: float
    title: str
    body: str
    reached: tuple[str, ...] = ()  # digests of the channels that have it
    tries: int = 0
    tried_at: float = 0
    failure: str = ""

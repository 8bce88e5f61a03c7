"""Values that can hold a secret."""

from msgspec import Struct


class Confidential(Struct, frozen=True):
    """Its fields stay out of error messages and logs."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

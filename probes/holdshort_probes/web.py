"""One HTTP GET."""

from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from msgspec import Struct

MAX_BODY = 2**22


class Reply(Struct, frozen=True):
    outcome: str
    body: str | None = None  # None unless the status was 2xx


def get(url: str, deadline: float) -> Reply:
    try:
        with urlopen(
            Request(url, headers={"User-Agent": "holdshort", "Cache-Control": "no-cache"}), timeout=deadline
        ) as response:
            return Reply(f"answered {response.status}", response.read(MAX_BODY).decode(errors="replace"))
    except HTTPError as error:
        error.close()
        return Reply(f"answered {error.code}")
    except (OSError, HTTPException, ValueError) as error:
        return Reply(f"no answer: {error.reason if isinstance(error, URLError) else error}")

"""One HTTP GET."""

from dataclasses import dataclass
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

MAX_BODY = 2**22


@dataclass(frozen=True)
class Page:
    outcome: str
    body: str | None = None  # None unless the status was 2xx


def get(url: str, deadline: float) -> Page:
    try:
        with urlopen(
            Request(url, headers={"User-Agent": "holdshort", "Cache-Control": "no-cache"}), timeout=deadline
        ) as reply:
            return Page(f"answered {reply.status}", reply.read(MAX_BODY).decode(errors="replace"))
    except HTTPError as error:
        error.close()
        return Page(f"answered {error.code}")
    except (OSError, HTTPException, ValueError) as error:
        return Page(f"no answer: {error.reason if isinstance(error, URLError) else error}")

"""A `.env` file, read the way Hermes reads it."""

import io
import json
import logging
import re
from functools import lru_cache
from pathlib import Path

from dotenv import dotenv_values

from holdshort_probes.files import read_bytes

logging.getLogger("dotenv.main").disabled = True  # it reports the lines that it skips on stderr

# Hermes repairs two of its own keys that `echo >>` glued onto one line.
_GLUED = re.compile(
    r"^([A-Z_]+=[^\s?&#=]*?)(?<!_)"
    r"(?=(?:API_SERVER|TELEGRAM|DISCORD|SLACK|WEBHOOK|OPENAI|OPENROUTER|ANTHROPIC|HERMES)_[A-Z_]+=)",
    re.MULTILINE,
)


def read_env(path: Path) -> dict[str, str]:
    return parse_env(read_bytes(path) or b"")


@lru_cache(maxsize=256)
def parse_env(data: bytes) -> dict[str, str]:
    text = data.decode(json.detect_encoding(data), "replace").replace("\0", "")  # Hermes loads UTF-16 too
    glued = 1
    while glued:
        text, glued = _GLUED.subn("\\1\n", text)
    values = dotenv_values(stream=io.StringIO(text, newline=None))
    return {key: value for key, value in values.items() if value is not None}

"""Render docs/findings.md from the catalogue: `make docs`."""

import re
from pathlib import Path

from holdshort.verdicts.findings import catalogue

PAGE = Path(__file__).parent.parent / "docs/findings.md"


def render():
    def cell(text):
        return re.sub(r"\{([a-z_]+)\}", lambda name: name[1].upper(), text).replace("|", "\\|")

    rows = (
        f"| `{code}` | {rule.verdict} | {cell(rule.meaning)} | {cell(rule.remedy)} |\n"
        for code, rule in catalogue().items()
    )
    return (
        "# Findings\n\nA row's verdict is that of its worst finding. In a remedy, the product\n"
        "fills in the words in capitals where it knows them. `make docs` writes this page.\n\n"
        "| Code | Verdict | Meaning | Remedy |\n|---|---|---|---|\n" + "".join(rows)
    )


if __name__ == "__main__":
    PAGE.write_text(render())

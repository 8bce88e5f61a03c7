import re
from pathlib import Path
from typing import get_args

import holdshort
from holdshort.verdicts.findings import catalogue
from holdshort_probes.profiles import Exclusion

import findings_table


def test_the_docs_list_every_finding():
    assert findings_table.PAGE.read_text() == findings_table.render(), "run make docs"


def test_the_catalogue_has_exactly_the_codes_that_the_source_uses():
    source = "".join(path.read_text() for path in Path(holdshort.__file__).parent.glob("verdicts/*.py"))
    nouns = "|".join({code.partition(".")[0] for code in catalogue()})
    used = set(re.findall(rf'"((?:{nouns})\.[a-z_]+)"', source)) - {"gateway.pid"}
    used |= {f"profile.{name}" for name in get_args(Exclusion)}
    used |= {f"queue.{state}" for state in ("parked", "running", "stale", "unknown", "failed", "bypassed")}
    assert used == set(catalogue())

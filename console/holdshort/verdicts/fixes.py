"""Which fixes apply to a row."""

from collections.abc import Iterator

from holdshort.model.panels import PanelName, Row
from holdshort.model.requests import Fix
from holdshort.text import count, short, tilde


def rescue_branch(head: str) -> str:
    return f"holdshort-saved-{short(head)}"


def offers(panel: PanelName, row: Row) -> Iterator[Fix]:
    codes, fields, name = {finding.code for finding in row.findings}, row.fields, row.cells[0]
    if panel == "clones" and fields:
        head, tip = fields["head"], fields["remote_head"]
        if "clone.behind" in codes:
            effect = (
                f"Pull {count(fields['behind'], 'commit')}: {short(head)} → {short(tip)}. Nothing is lost."
            )
            yield Fix("fast-forward", row.id, f"fast-forward {name}", effect, head, tip)
        if codes & {"clone.diverged", "clone.rejected"}:
            effect = f"Save HEAD as the branch {rescue_branch(head)}, then reset {fields['branch']} to {short(tip)}."
            yield Fix("reset", row.id, f"reset {name} to its remote", effect, head, tip)
    elif panel == "gateways" and fields.get("listeners") is not None and not fields["served_by"]:
        if fields["pid"]:
            effect = f"Stop pid {fields['pid']} and start it again. Runs in progress are cut off."
            yield Fix("restart", row.id, f"restart gateway {name}", effect, str(fields["pid"]))
        else:
            yield Fix("start", row.id, f"start gateway {name}", "Start it. Its overdue jobs run at once.")
    elif panel == "cron" and fields.get("name") is not None and not row.id.startswith("crontab/"):
        if not fields["workdir"] or "cron.workdir_gone" in codes:
            yield _set_workdir(row)
        if fields["enabled"]:
            yield Fix("pause", row.id, f"pause {name}", "It stops firing. A run in progress goes on.")
        else:
            yield Fix("resume", row.id, f"resume {name}", "It fires again from its next scheduled time.")
        if fields["workdir"] and "cron.workdir_gone" not in codes:
            yield _set_workdir(row)


def _set_workdir(row: Row) -> Fix:
    effect = "Its runs start in this folder:"
    return Fix(
        "workdir",
        row.id,
        f"set the workdir of {row.cells[0]}",
        effect,
        value=tilde(row.fields["workdir"] or ""),
    )

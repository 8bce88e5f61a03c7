#!/usr/bin/env bash
# Installs the wheel, and the last commit by its git URL, outside the checkout, and uses each: `make wheel`.
set -euo pipefail
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
.venv/bin/pip wheel --quiet --no-deps --wheel-dir "$scratch" .
cd "$scratch"

use_it='
set -e
holdshort pass publish | grep -q "8 behind"
holdshort guard profile writer >/dev/null
holdshort guard job sentry "$(grep -o "[0-9a-f]\{12\}" .hermes/profiles/sentry/cron/jobs.json | head -1)" --pass publish >/dev/null
holdshort guard
id=$(holdshort queue | grep -o "[0-9a-f]\{8\}" | head -1)
holdshort approve "$id" --digest "$(holdshort show "$id" | sed -n "s/^Digest *//p")"
"$0" -c "
from holdshort.config.places import find_places
from holdshort.host.local import LocalHost
from holdshort.tui.app import Console

async def wear_every_theme(pilot):
    await pilot.press(\"T\", *[\"down\"] * 4, \"end\", \"enter\")
    pilot.app.exit(pilot.app.theme)

assert Console([LocalHost(find_places())], find_places()).run(headless=True, auto_pilot=wear_every_theme) == \"light\"
"'
for source in "$scratch"/holdshort-*.whl "git+file://$checkout"; do
    "${PYTHON:-python3}" -m venv --clear venv
    venv/bin/pip install --quiet "$source"
    venv/bin/holdshort demo -- sh -c "$use_it" "$scratch/venv/bin/python"
done

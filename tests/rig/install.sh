#!/usr/bin/env bash
# Installs what `make test-all` runs against, under .rig. Tests skip a part that is not there, and say so.
set -euo pipefail
cd "$(dirname "$0")/../.."
rig=$(realpath -m .rig)
mkdir -p "$rig/bin"

once() { # FOLDER COMMAND...
    [ -e "$1/.installed" ] || { rm -rf "$1" && "${@:2}" && touch "$1/.installed"; }
}

from_conda() { # NAME PACKAGE
    once "$rig/$1" micromamba create --yes --quiet --prefix "$rig/$1" --channel conda-forge "$2"
}

hermes() { # VERSION REQUIREMENT...
    "$hermes_python" -m venv "$rig/hermes-$1" && "$rig/hermes-$1/bin/pip" install --quiet aiohttp "${@:2}"
}

hermes_by_hash() { # VERSION
    "$hermes_python" -m pip download --quiet --no-deps --dest "$rig/wheel-$1" -r "tests/rig/hermes-$1.txt" &&
        hermes "$1" "$rig/wheel-$1"/*.whl
}

release() { # VERSION COMMIT
    mkdir "$rig/holdshort-$1" && git archive "$2" console probes themes | tar -x -C "$rig/holdshort-$1"
}

python=${PYTHON:-python3}
hermes_python=$python
if command -v micromamba >/dev/null; then
    from_conda git git=2.56
    from_conda gitea gitea=1.25
    from_conda python3.13 python=3.13
    from_conda python3.11 python=3.11
    python=$rig/python3.13/bin/python
    hermes_python=$rig/python3.11/bin/python
    ln -sf "$rig/gitea/bin/gitea" "$rig/bin/gitea"
    # As flags, so that they also hold where no config file is read, as git 3's defaults will.
    defaults="-c safe.bareRepository=explicit -c init.defaultRefFormat=reftable -c init.defaultObjectFormat=sha256"
    printf '#!/bin/sh\nexec "%s" %s "$@"\n' "$rig/git/bin/git" "$defaults" >"$rig/bin/git"
    chmod 755 "$rig/bin/git"
else
    echo "Without micromamba, Gitea, git 2.56 and Python 3.13 are left out." >&2
fi

once "$rig/hermes-0.19" hermes 0.19 hermes-agent==0.19.0
once "$rig/hermes-0.22" hermes_by_hash 0.22
once "$rig/holdshort-0.1.0" release 0.1.0 f61aca0 || echo "Without git's history, the upgrade is left out." >&2

if ! [ .venv-rig/.installed -nt pyproject.toml -a .venv-rig/.installed -nt constraints.txt ]; then
    "$python" -m venv .venv-rig
    .venv-rig/bin/pip install --quiet --constraint constraints.txt --editable '.[dev]'
    touch .venv-rig/.installed
fi

"""`toolchain`."""

import json
import os
import time
from argparse import Namespace
from pathlib import Path

import msgspec

from holdshort.atomic import write_atomically
from holdshort.cli.hosts import local_host
from holdshort.cli.output import complain, emit, say
from holdshort.config.load import Config
from holdshort.errors import Refused
from holdshort.store.database import Store
from holdshort.survey.history import chronicle_toolchain
from holdshort.survey.toolchain import DEFAULT_FILE, MATCHES, check_manifest, measure_manifest, read_manifest


def toolchain(args: Namespace) -> int:
    host = local_host(args)
    config = host.config()
    configured = config.file.toolchain.manifest
    path = Path(args.file or (config.expand(configured) if configured else DEFAULT_FILE))
    return _write(path, config, host.store, args) if args.verb == "write" else _check(path, args)


def _write(path: Path, config: Config, store: Store, args: Namespace) -> int:
    if path.exists() and (path.is_dir() or path.stat().st_size) and read_manifest(path).manifest is None:
        raise Refused(f"{path} is not a manifest, and is left as it is; remove it, or name another file")
    if args.file and not path.parent.is_dir():
        raise Refused(f"there is no folder {path.parent}")
    measured = measure_manifest(config.file.toolchain.tools, os.environ, os.getcwd())
    chronicle_toolchain(measured, store, time.time())
    manifest = msgspec.to_builtins(measured)
    write_atomically(path, f"{json.dumps(manifest, indent=2)}\n".encode())
    if args.json:
        emit({"file": str(path), **manifest})
    else:
        say(str(path), measured.sha256)
    return 0


def _check(path: Path, args: Namespace) -> int:
    check = check_manifest(path, os.environ, hash_required=True)
    if args.json:
        emit({"ok": check.code == MATCHES, **msgspec.structs.asdict(check)})
    elif check.code == MATCHES:
        say(check.summary)
    else:
        complain(check.summary)
    return check.code

"""Running the command after `--`."""

from collections.abc import Mapping, Sequence

from holdshort.cli.output import complain
from holdshort_probes.runner import run_attached


def run_command(argv: Sequence[str], cwd: str, env: Mapping[str, str] | None = None) -> int:
    """Its exit code; a shell's 127 or 126 if it cannot be found or started."""
    try:
        return run_attached(argv, cwd=cwd, env=env)
    except OSError as error:
        complain(f"{argv[0]}: {error.strerror}")
        return 127 if isinstance(error, FileNotFoundError) else 126

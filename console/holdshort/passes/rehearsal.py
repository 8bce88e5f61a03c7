"""A job's pass, run on the operator's behalf in a process with the environment that Hermes gives that job."""

import os
import signal
import sys
from collections.abc import Mapping
from typing import TextIO

from msgspec import Struct

from holdshort import secrets
from holdshort.config.load import Config, load_config
from holdshort.config.places import places_from
from holdshort.errors import BadUsage, Refused
from holdshort.model.passes import Fact, PassReport, PassRequest
from holdshort.model.wire import decode, encode, encode_exactly
from holdshort.passes.callers import job_as_caller
from holdshort.passes.measuring import Progress
from holdshort.passes.params import check_params
from holdshort.passes.run import run_pass
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort.text import seconds
from holdshort_probes.cron import Job
from holdshort_probes.job_home import home_for_jobs
from holdshort_probes.runner import PROCESS, Result, pool, run

_MARGIN = 30
_FROM_A_LOGIN = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "TZ", "XDG_RUNTIME_DIR")
_WITHHELD = ("GH_TOKEN", "GITHUB_TOKEN")  # Hermes keeps these from scripts, so no credential helper has them


class _Order(Struct, frozen=True):
    places: list[str]
    request: PassRequest
    job: str
    may_pull: bool


def job_using(request: PassRequest, config: Config, hermes: Hermes) -> Job | None:
    """The job that stands in for an operator, who is never the writer."""
    check_params(request.name, config.pass_named(request.name or ""), request.params)
    users = (job for job in hermes.jobs if request.name in job.passes)
    return min(users, key=lambda job: not job.enabled, default=None)


def job_environment(job: Job, hermes: Hermes) -> dict[str, str]:
    """Its gateway's, or its unit's, over the few variables of any login, and then its profile's."""
    gateway = hermes.gateways.host_of(job.profile) or hermes.gateways.of(job.profile)
    env = {name: os.environ[name] for name in _FROM_A_LOGIN if name in os.environ}
    if gateway and gateway.process:
        env |= gateway.process.env
    elif gateway and gateway.units:
        env |= gateway.units[0].service.env
    home, settings = hermes.home_of(job.profile), hermes.settings.get(job.profile)
    if home and settings:
        env |= settings.env
        env["HERMES_HOME"] = str(home.path)
        # A gateway applies its own home_mode to every profile that it serves.
        gateways_settings = hermes.settings.get(gateway.profile, settings) if gateway else settings
        env["HOME"] = home_for_jobs(home.path, hermes.listing.root, gateways_settings, env)
    return {name: value for name, value in env.items() if name not in _WITHHELD}


def rehearse(
    request: PassRequest, job: Job, hermes: Hermes, config: Config, progress: Progress, *, may_pull: bool
) -> PassReport:
    order = encode_exactly(_Order(config.places.paths, request, job.key, may_pull))
    deadline = 2 * seconds(config.pass_named(request.name or "").timeout) + _MARGIN
    env = job_environment(job, hermes)
    reading, writing = os.pipe()
    with open(reading) as facts, pool(1) as thread:
        running = thread.submit(_run_child, order, env, deadline, writing)
        for line in facts:
            progress(decode(line, Fact))
    result = running.result()
    if not result.ok:
        failure = BadUsage if result.code == BadUsage.exit_code else Refused
        raise failure(result.complaint.splitlines()[-1])
    return decode(result.out, PassReport)


def _run_child(order: str, env: Mapping[str, str], deadline: float, facts: int) -> Result:
    argv = [sys.executable, "-EP", "-m", __name__, str(facts)]
    try:
        return run(argv, cwd="/", env=env, stdin=order, deadline=deadline, keep_fds=[facts])
    finally:
        os.close(facts)


def _carry_out(order: _Order, facts: TextIO) -> None:
    places, hermes = places_from(order.places), Hermes()
    secrets.learn_meanwhile(hermes.learn_secrets)
    if (job := hermes.job(order.job)) is None:
        raise Refused(f"job {order.job} has gone")
    report = run_pass(
        order.request,
        load_config(places),
        Store(places.state),
        lambda fact: print(encode(fact), file=facts, flush=True),
        may_pull=order.may_pull,
        gate=job_as_caller(job, hermes, os.environ),
    )
    print(encode(report))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: PROCESS.cancel())  # its programs have sessions of their own
    try:
        with open(int(sys.argv[1]), "w") as pipe:
            _carry_out(decode(sys.stdin.read(), _Order), pipe)
    except Refused as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)

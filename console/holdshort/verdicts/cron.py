"""The cron panel: every profile's file of jobs, and the user's crontab."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

from holdshort.model.panels import Panel, Row
from holdshort.text import count, quoted, tilde
from holdshort.verdicts.crontab import crontab_rows
from holdshort.verdicts.findings import finding, in_order
from holdshort.verdicts.jobs import JobRecords, job_row
from holdshort.verdicts.schedulers import Scheduler
from holdshort.verdicts.shapes import CRON
from holdshort_probes.cron import Job, JobStore
from holdshort_probes.crontab import Crontab
from holdshort_probes.profiles import Listing

SNAPSHOT_MATTERS = 7 * 86400


def judge_cron(
    listing: Listing, schedulers: Sequence[Scheduler], crontab: Crontab, records: JobRecords, now: float
) -> Panel:
    rows = [*crontab_rows(crontab, now), *_job_rows(schedulers, records, now)]
    rows += (row for scheduler in schedulers for row in _store_rows(scheduler, now))
    if listing.problem:
        rows.append(CRON.problem_row(listing.problem))
    jobs = sum(len(scheduler.store.jobs) for scheduler in schedulers) + len(crontab.lines)
    problems = (listing.problem, crontab.problem, *(each.store.problem for each in schedulers))
    unread = sum(map(bool, problems))
    headline = [count(jobs, "job")] if jobs or not unread else []
    headline += [f"{count(unread, 'source')} unread"] if unread else []
    elsewhere = " or your crontab" if crontab.installed else "; cron is not installed"
    empty = f"No jobs in {tilde(listing.root)}{elsewhere}. Add one with hermes cron create."
    return Panel("cron", ", ".join(headline), CRON.columns, in_order(rows), empty, now)


def _job_rows(schedulers: Sequence[Scheduler], records: JobRecords, now: float) -> Iterator[Row]:
    jobs = [(job, scheduler) for scheduler in schedulers for job in scheduler.store.jobs]
    enabled_in = defaultdict(list)
    for job, scheduler in jobs:
        for key in _sameness(job) if job.enabled else ():
            enabled_in[key].append(scheduler)
    for job, scheduler in jobs:
        others = (each for key in _sameness(job) for each in enabled_in[key] if each is not scheduler)
        yield job_row(job, scheduler, next(others, None), records, now)


def _sameness(job: Job) -> list[object]:
    """A copied file keeps its ids; a job made again by hand keeps the rest."""
    by_content = [(job.name, job.prompt, job.schedule, job.workdir)] if job.prompt and job.workdir else []
    return [job.id, *by_content] if job.has_id else []


def _store_rows(scheduler: Scheduler, now: float) -> Iterator[Row]:
    store, uid, file = scheduler.store, scheduler.uid, quoted(scheduler.store.path)
    for problem in filter(None, (store.problem, scheduler.ledger.problem)):
        yield CRON.problem_row(problem, f"{store.profile}/{os.path.basename(problem.path)}")
    findings = [finding("cron.defect", defect, file=file) for defect in store.defects]
    if store.only_reader is not None and uid not in (None, 0, store.only_reader):
        summary = f"its gateway (uid {uid}) cannot read its jobs, which uid {store.only_reader} owns"
        findings.append(finding("cron.store_denied", summary, uid=uid, file=file))
    if store.updated_at and now - store.updated_at < SNAPSHOT_MATTERS:
        findings += (finding("cron.lost_in_update", loss, file=file) for loss in _losses(store))
    if findings:
        row_id = f"{store.profile}/jobs.json"
        yield CRON.bare_row(row_id, row_id, findings, ("Read", str(store.path)))


def _losses(store: JobStore) -> Iterator[str]:
    """Most of them at once: a user who removes a job or two is not an alarm."""
    current = {job.id: job for job in store.jobs}
    lasting = [job for job in store.before_update if job.lasting]
    gone = sum(job.id not in current for job in lasting)
    if gone > max(1, len(lasting) / 2):
        yield f"{gone} jobs gone since the pre-update snapshot"
    kept = (job for job in lasting if job.id in current)
    if emptied := sum(job.prompt != current[job.id].prompt == job.name for job in kept):
        yield f"{count(emptied, 'prompt')} replaced by the job's name since the pre-update snapshot"

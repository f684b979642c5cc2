"""Whether a soak counted each scenario once, noticed each mishap, found only the crash, and kept its size."""

import json
from collections import Counter
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from tests.rig.command import rows

WITNESSED = "witnessed.txt"  # the index of each attempt that got to its end, from an oracle on the workers
NOTICES = {
    "broker": "the connection to the broker",
    "node": "10.77.0.2 was lost",
    "link": "10.77.0.3 was lost: it did not answer",
    "application": "the application was started again after a crash",
    "orchestrator": "the run was resumed",
}
_VERDICTS = ("passed", "failed", "inconclusive", "errored")
_WORKERS_LOST = 2
_MOST_INCONCLUSIVE = 0.01  # as for a run's own verdict
_MOST_MEMORY_GROWTH = 0.05
_MOST_DESCRIPTOR_GROWTH = 0.25  # each device has a connection, so their number wavers
_PARTS = 6  # of the samples, of which the first and the last are compared
_LEAST_SAMPLES = 3 * _PARTS


class Failed(Exception):
    pass


class Sample(NamedTuple):
    memory_bytes: float
    descriptors: float

    @classmethod
    def of(cls, process):
        """Without the pages of files, which the kernel takes back when it likes, and so could hide a leak."""
        memory = process.memory_info()
        return cls(memory.rss - memory.shared, process.num_fds())


@dataclass
class Evidence:
    summary: dict
    witnessed: set[int]
    stored: list[tuple[int, str]]  # each final attempt that the store has kept, with its verdict
    samples: dict[str, list[Sample]]
    folder_bytes: int
    users: int

    @classmethod
    def of(cls, folder, samples, users):
        out = folder / "out"
        return cls(
            summary=json.loads((out / "summary.json").read_text()),
            witnessed=set(map(int, (folder / WITNESSED).read_text().split())),
            stored=rows(out, "SELECT scenario, verdict FROM scenarios"),
            samples=samples,
            folder_bytes=sum(path.stat().st_size for path in out.rglob("*") if path.is_file()),
            users=users,
        )

    def not_passed(self):
        return {index for index, verdict in self.stored if verdict != "passed"}

    def witnessed_passes(self):
        """An attempt may get to its end, and still be in doubt."""
        return self.witnessed - self.not_passed()


def is_noticed(mishap, summary):
    return any(NOTICES[mishap] in each["message"] for each in summary.get("incidents", ()))


def unnoticed(mishap):
    return f"the failure of the {mishap} was not noticed"


def objections(evidence):
    summary = evidence.summary
    return [*_miscounts(evidence), *_mishaps(summary), *_findings(summary), *_growth(evidence.samples)]


def _miscounts(evidence):
    counts, kept = evidence.summary["scenarios"], Counter(verdict for _, verdict in evidence.stored)
    if counts["passed"] != (witnessed := len(evidence.witnessed_passes())):
        yield f"the summary has {counts['passed']} passes, and the witness {witnessed}"
    for verdict in _VERDICTS[1:]:
        if counts[verdict] != kept[verdict]:
            yield f"the summary has {counts[verdict]} {verdict}, and the store {kept[verdict]}"
    if twice := [index for index, times in Counter(index for index, _ in evidence.stored).items() if times > 1]:
        yield f"scenarios have two verdicts in the store: {twice[:10]}"
    known = evidence.witnessed | evidence.not_passed()
    if unseen := sorted({index for index, _ in evidence.stored} - known):
        yield f"scenarios passed that the witness never saw: {unseen[:10]}"
    # When the time is up, those that were handed out last and have not started are given back.
    if lost := sorted(set(range(max(known, default=0) - evidence.users)) - known):
        yield f"scenarios have no verdict: {lost[:10]}"
    if counts["inconclusive"] > _MOST_INCONCLUSIVE * sum(counts[verdict] for verdict in _VERDICTS):
        yield f"{counts['inconclusive']} scenarios were inconclusive"


def _mishaps(summary):
    yield from (unnoticed(mishap) for mishap in NOTICES if not is_noticed(mishap, summary))
    if summary["workers_lost"] != _WORKERS_LOST:
        yield f"{summary['workers_lost']} workers were lost, and not {_WORKERS_LOST}"
    if summary["reason"] or summary["unfinished"]:
        yield f"the run ended with {summary['unfinished']} scenarios unfinished: {summary['reason']}"


def _findings(summary):
    if (crashes := sum(each["count"] for each in summary["findings"] if each["defect"] == "crash")) != 1:
        yield f"{crashes} crashes were found, and not 1"
    for each in summary["findings"]:
        if each["defect"] != "crash":
            yield f"a finding at `{each['task']}`, {each['count']} times: {each['message']}"
    yield from (f"an error of the model: {each['message']}" for each in summary["errors"])


def _ends(samples):
    size = max(1, len(samples) // _PARTS)
    return [Sample(*map(median, zip(*part, strict=True))) for part in (samples[:size], samples[-size:])]


def _growth(samples_by_name):
    for name, samples in samples_by_name.items():
        if len(samples) < _LEAST_SAMPLES:
            yield f"{len(samples)} samples of the {name} are too few"
            continue
        early, late = _ends(samples)
        if (growth := late.memory_bytes / early.memory_bytes - 1) > _MOST_MEMORY_GROWTH:
            yield f"the memory of the {name} grew by {growth:.1%}"
        if late.descriptors > (1 + _MOST_DESCRIPTOR_GROWTH) * early.descriptors:
            yield f"the descriptors of the {name} grew from {early.descriptors:.0f} to {late.descriptors:.0f}"


def table(evidence):
    summary, counts = evidence.summary, evidence.summary["scenarios"]
    noticed = ", ".join(mishap for mishap in NOTICES if is_noticed(mishap, summary))
    figures = {
        "Time": f"{summary['wall_s'] / 60:.1f} min, with {evidence.users} users at once",
        "Scenarios": ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in _VERDICTS),
        "Passes that the witness saw": f"{len(evidence.witnessed_passes()):,}",
        "Scenarios that ran again": f"{counts['retried']:,}",
        "Events": f"{summary['events_sent']:,}",
        "Incidents": f"{len(summary['incidents'])} ({noticed})",
        "Findings": ", ".join(f"{each['count']} {each['defect']}" for each in summary["findings"]) or "None",
    }
    for name, samples in evidence.samples.items():
        if samples:
            early, late = _ends(samples)
            figures[f"{name.capitalize()}, early and late"] = (
                f"{early.memory_bytes / 1e6:.1f} and {late.memory_bytes / 1e6:.1f} MB "
                f"({late.memory_bytes / early.memory_bytes - 1:+.1%}), "
                f"{early.descriptors:.0f} and {late.descriptors:.0f} descriptors"
            )
    figures["Folder"] = f"{evidence.folder_bytes / 1e6:.1f} MB"
    return "\n".join(["| Figure | Value |", "|---|---|", *(f"| {name} | {value} |" for name, value in figures.items())])

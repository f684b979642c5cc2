"""The run as structlog events: all of them in the run's folder, and the notable ones on standard error."""

import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import structlog
from structlog.typing import EventDict

from tutti.results.batch import Batch
from tutti.results.stream import Reporter
from tutti.results.summary import Setup, Summary
from tutti.results.tally import Tally
from tutti_agents.judge import Result, Verdict

_MOST_ALIKE = 1000
_FAILURES_SHOWN = 3


class Log(Reporter):
    """It has each worker's first passing scenario, and the first of each other kind of event. `verbose` shows all."""

    def __init__(self, path: Path, setup: Setup, show: Callable[[str], None], *, verbose: bool) -> None:
        self._file = path.open("a", encoding="utf-8")
        self._show = show
        self._verbose = verbose
        self._line = structlog.dev.ConsoleRenderer(colors=False, pad_event_to=0, sort_keys=False)
        self._seen: Counter[object] = Counter()
        self._held_back_minute = -1
        self._log: Any = structlog.wrap_logger(
            structlog.WriteLogger(self._file),
            processors=[
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                self._show_notable,
                structlog.processors.JSONRenderer(ensure_ascii=False),
            ],
            wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        ).bind(run=setup.run)

    def begin(self, setup: Setup) -> None:
        self._log.info("run_started", **setup.model_dump(exclude={"run"}))

    def record(self, batch: Batch, tally: Tally) -> None:
        log = self._log.bind(worker=batch.worker)
        if batch.worker is not None and self._first(("started", batch.worker)):
            log.info("worker_started", **batch.node.model_dump() if batch.node else {})
        if batch.incident is not None and self._has_room("incident"):
            log.warning("incident", what=batch.incident, scenarios=batch.affected)
        if batch.report.held_back_s and self._held_back_minute < (minute := int(batch.at_s // 60)):
            self._held_back_minute = minute
            log.info("admission_held_back", active=batch.report.active, limit=batch.report.limit)
        for result in batch.retried:
            if self._has_room(result.kind()):
                log.info("scenario_retried", scenario=result.job.scenario, session=result.session, cause=result.cause)
        for result in batch.final:
            first_pass = result.verdict is Verdict.PASSED and self._first(("passed", batch.worker))
            if first_pass or (
                (result.verdict is not Verdict.PASSED or self._verbose) and self._has_room(result.kind())
            ):
                self._scenario(log.bind(scenario=result.job.scenario, session=result.session), result)

    def end(self, summary: Summary) -> None:
        self._log.info("run_ended", verdict=summary.verdict, reason=summary.reason, **summary.scenarios.model_dump())
        self._file.close()

    def _scenario(self, log: Any, result: Result) -> None:
        if (violation := result.violation) is not None:
            say = log.warning if self._first(("failed", result.kind())) and self._is_early() else log.info
            say("scenario_failed", property=str(violation.property), task=violation.task, line=violation.line)
        elif result.verdict is Verdict.ERRORED:
            say = log.warning if self._first(("error", result.line)) else log.info
            say("scenario_errored", line=result.line, cause=result.cause)
        elif result.verdict is Verdict.INCONCLUSIVE:
            log.info("scenario_inconclusive", cause=result.cause)
        else:
            log.info("scenario_passed", tasks=len(result.tasks))

    def _first(self, key: object) -> bool:
        self._seen[key] += 1
        return self._seen[key] == 1

    def _is_early(self) -> bool:
        """One cause can fail in dozens of ways, which only the summary merges."""
        self._seen["shown"] += 1
        return self._seen["shown"] <= _FAILURES_SHOWN

    def _has_room(self, kind: str) -> bool:
        self._seen[kind] += 1
        return self._verbose or self._seen[kind] <= _MOST_ALIKE

    def _show_notable(self, logger: object, level: str, event: EventDict) -> EventDict:
        if self._verbose or level == "warning":
            self._show(self._line(logger, level, dict(event)))
        return event

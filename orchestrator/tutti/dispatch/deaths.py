"""What a run makes of its application's crashes and hangs: a finding for each, and a restart while it may."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from tutti.dispatch.inquest import Inquest
from tutti.dispatch.ledger import Ledger
from tutti.errors import ApplicationFailed, NoVerdict
from tutti.results import findings
from tutti.results.batch import Batch
from tutti.results.causes import UNSOLVED, have_same_end
from tutti.results.plurals import plural
from tutti.results.recorder import Recorder
from tutti.results.summary import Finding
from tutti.shrinking.suspects import Suspect, ranked
from tutti_agents.choices import Case

_SHRINKS_SLOWER = 3  # than other findings, as each step takes a restart
_NAMED = 5  # of the suspects


class OutOfRestarts(NoVerdict):
    pass


class Deaths:
    def __init__(self, inquest: Inquest, recorder: Recorder, ledger: Ledger) -> None:
        self._inquest, self._recorder, self._ledger, self._totals = inquest, recorder, ledger, recorder.tally.totals
        self._restarts: Counter[str] = Counter()

    def handle(self, death: ApplicationFailed, suspects: Sequence[Suspect]) -> None:
        """Returns with the application running again, or raises why the run ends."""
        inquest, stage, name = self._inquest, self._inquest.stage, death.name
        death.output, inquest.is_dead = death.output or stage.last_output(), True
        stage.plan = plan = replace(stage.plan, has_hung=stage.plan.has_hung or death.how == "hang")
        allowed = min((each.restarts for key, each in plan.applications.items() if name in ("", key)), default=0)
        self._blame(death, suspects, can_search=allowed > 0)
        if self._restarts[name] >= allowed:
            how_often = f"; it was started again {plural(allowed, 'time')}, which is all that `restarts` allows"
            raise OutOfRestarts(f"{death}{how_often * bool(allowed)}")
        self._restarts[name] += 1
        inquest.revive()
        incident = f"the application was started again after a {death.how}"
        self._recorder.record(
            Batch(self._totals.played_s, None, incident=incident, affected=len(suspects), restart=True)
        )

    def try_case(self, name: str, case: Case) -> bool:
        """Whether that saved case kills the application, and so has failed."""
        if (suspects := self._inquest.trial(None, [case])) and (death := self._inquest.death):
            self._recorder.tally.add_case(name, "failed", self._inquest.blamed(death, suspects[0]))
            self._totals.failures[f"case {name}"].output = death.output
        self._inquest.revive()
        return bool(suspects)

    def _blame(self, death: ApplicationFailed, suspects: Sequence[Suspect], *, can_search: bool) -> None:
        """The finding is there from the start, so that it outlasts whatever cuts the search short."""
        inquest, plan, failures = self._inquest, self._inquest.stage.plan, self._totals.failures
        earlier = failures.get(key := f"{UNSOLVED} {death.how}")
        if (
            earlier
            and death.how == "crash"
            and len(earlier.output) > 2
            and not have_same_end(earlier.output, death.output)
        ):
            earlier = failures.get(key := f"{key} elsewhere")  # or a finding that absorbs the first would hide it
        failures[key] = unsolved = self._unsolved(death, suspects, earlier)
        if not can_search or not suspects:
            return
        deadly, known = None, inquest.recognise(death.how, suspects)
        if known is None:
            self._recorder.note(f"Looking for the cause of a {death.how} among {plural(len(suspects), 'scenario')}")
            deadly = inquest.find(death.how, suspects)
        if (culprit := known or (deadly[0] if deadly and len(deadly) == 1 else None)) is None:
            indices = ", ".join(str(each.case.index) for each in (deadly or ())[:20])
            together = (
                f"It takes several scenarios together: {plural(len(deadly or ()), 'scenario')} do it ({indices})."
            )
            unsolved.search = together if deadly else "Playing the scenarios that were in flight did not do it again."
            return
        del failures[key]
        failures |= {} if earlier is None else {key: earlier}
        original = next(each.result for each in suspects if each.case.index == culprit.case.index)
        cause = inquest.cause_of(death, culprit)
        result = replace(inquest.blamed(death, culprit, cause.signature), job=original.job, session=original.session)
        result.interim = not self._ledger.convict(result.job.scenario)
        self._recorder.record(Batch(self._totals.played_s, None, final=[result]))
        finding, run = failures[result.key()], plan.loaded.suite.run
        finding.output = finding.output or death.output
        if cause.death is death and run.shrink and not plan.options.no_shrink:
            finding.shrunk = inquest.shrink(cause, _SHRINKS_SLOWER * run.shrink_for, suspects)

    def _unsolved(self, death: ApplicationFailed, suspects: Sequence[Suspect], earlier: Finding | None) -> Finding:
        if earlier is not None:
            return earlier.model_copy(update={"count": earlier.count + 1})
        likeliest, plan = ranked(suspects)[:_NAMED], self._inquest.stage.plan
        finding = findings.death(plan.loaded.model.program.root, death, likeliest[0].result if likeliest else None)
        finding.nearby = [
            f"scenario {each.case.index} had no answer yet to {' and '.join(each.last_events())}"
            for each in likeliest
            if each.last_events()
        ]
        if not plan.applications:
            finding.search = "The run did not start the application, so it cannot search for the cause."
        elif not any(each.restarts for each in plan.applications.values()):
            finding.search = "With `restarts = 0`, the run does not search for the cause."
        return finding

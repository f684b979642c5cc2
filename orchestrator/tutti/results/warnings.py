"""What may have let a defect pass, though no check failed for it."""

from collections.abc import Iterator

from tutti.results.plurals import plural
from tutti.suite.loading import Loaded
from tutti_agents.judge import in_words
from tutti_agents.runtime import REFUSED, RIVALS, field_key, receive_key
from tutti_agents.totals import Sums, beat_key


def warnings(loaded: Loaded, sums: Sums) -> Iterator[str]:
    if not loaded.suite.mqtt.echo_topic:
        yield "with no echo topic, Tutti could not see messages that the broker dropped, or another run on it"
    if sums.counts[RIVALS]:
        yield sums.examples[RIVALS]
    if count := sums.counts[REFUSED]:
        yield f"{sums.examples[REFUSED]} ({plural(count, 'message')})"
    for errand in ("reset", "teardown"):
        if count := sums.counts[f"failed {errand}s"]:
            yield f"{plural(count, errand)} failed: {sums.examples[f'failed {errand}s']}"
    if not sums.lateness.count():
        return
    for rule in loaded.formats.receives if loaded.formats else ():
        if receive_key(rule.output) not in sums.seen:
            yield f"`[receive.{rule.output}]` never matched a message; see if its topic `{rule.topic.text}` is right"
    yield from _unmissable_beats(loaded, sums)
    for path, line in loaded.model.program.reply_fields.items():
        if field_key(path) not in sums.seen:
            yield f"no reply had the field `{path}`, which {loaded.model.source.name}:{line} reads"


def _unmissable_beats(loaded: Loaded, sums: Sums) -> Iterator[str]:
    """A worker watches those that are shared."""
    shared = loaded.formats.shared_outputs() if loaded.formats else ()
    for rule in (program := loaded.model.program).beats:
        long, brief = (beat_key(rule.expected, is_long_enough=each) in sums.seen for each in (True, False))
        if brief and not long and program.without_role(rule.expected) not in shared:
            yield (
                f"no scenario lasted the {in_words(rule.within_s)} that `{rule.expected}` may stay away, "
                "so none could miss it; see `--scenario-duration`"
            )

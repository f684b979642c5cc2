"""What may have let a defect pass, though no check failed for it."""

from collections.abc import Iterator

from tutti.results.plurals import plural
from tutti.suite.loading import Loaded
from tutti_agents.runtime import REFUSED, RIVALS, field_key, receive_key
from tutti_agents.totals import Sums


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
    for path, line in loaded.model.program.reply_fields.items():
        if field_key(path) not in sums.seen:
            yield f"no reply had the field `{path}`, which {loaded.model.source.name}:{line} reads"

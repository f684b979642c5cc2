"""`tutti learn`: reads recordings, writes the model and the suite, and says what it found."""

import gc
import json
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tutti.drafting.learner.evidence import Role, is_secret
from tutti.drafting.learner.model_text import ModelText, form_of, shares_of
from tutti.drafting.learner.study import Study, study
from tutti.drafting.learner.suite_text import MODEL, suite_text
from tutti.drafting.learner.values import SECRET
from tutti.errors import BadInput
from tutti.files import write_new
from tutti.language.source import printable
from tutti.results.plurals import plural
from tutti.suite.schema import Mqtt
from tutti.traffic.recording import read_recordings, topic_test

_SHOWN = 8


def learn_suite(
    paths: Sequence[Path], folder: Path, send: Sequence[str], ignore: Sequence[str], *, as_json: bool
) -> None:
    gc.disable()  # it would look through every message again and again, and find nothing
    try:
        account = _learn(paths, folder, send, ignore)
    finally:
        gc.enable()
    for note in account["notes"]:
        print(printable(f"note: {note}"), file=sys.stderr)
    print(
        json.dumps(account, indent=2) if as_json else "\n".join(map(printable, _in_words(account, is_guess=not send)))
    )


def _learn(paths: Sequence[Path], folder: Path, send: Sequence[str], ignore: Sequence[str]) -> dict[str, Any]:
    is_sent = topic_test("--send", send) if send else None
    is_ignored = topic_test("--ignore", [*ignore, f"{Mqtt().echo_topic}/#", "$SYS/#"])
    recordings = read_recordings(paths)
    for each in recordings:
        each.messages = [message for message in each.messages if not is_ignored(message.topic)]
    found, names = study(recordings, is_sent), ", ".join(each.name for each in paths)
    notes = [note for each in recordings for note in each.notes]
    if not found.has_checks():
        inputs = _listed([_shown(each.topic()) for each in found.channels if each.is_input])
        fix = f"Users were taken to publish on {inputs}; " if inputs else ""
        problem = f"{names} supports no check: no output follows an input often enough, and none comes regularly"
        raise BadInput(
            "\n".join(
                [*notes, f"{problem}. Nothing was written.", f"{fix}--send names the topics of the users' devices"]
            )
        )
    model = ModelText(found)
    files = {
        MODEL: model.text(f"{plural(found.messages, 'message')} in {names}"),
        "tutti.toml": suite_text(found, model),
    }
    write_new(folder, files)
    if not found.has_times:
        notes.append("the recording has no times, so windows, deadlines and pauses could not be learned")
    if SECRET in files["tutti.toml"]:
        notes.append(f"what looked like a secret was not copied; put your own in place of `{SECRET}` in tutti.toml")
    return _account(found, folder) | {"notes": notes}


def _shown(topic: str) -> str:
    return "/".join(SECRET if is_secret((), level) else level for level in topic.split("/"))[:200]


def _account(found: Study, folder: Path) -> dict[str, Any]:
    beside = (Role.STREAM, Role.BESIDE)
    explained = sum(seen.is_explained or seen.kind.role in beside for each in found.channels for seen in each.seen)
    interactions = [
        {
            "name": each.name,
            "form": form_of(each),
            "events": {kind.name: round(share, 3) for kind, share in shares_of(each).items()},
            "outputs": [kind.name for kind in expected.facts],
            "count": len(each.steps),
            "window_ms": (each.fusion and found.has_times and round(1000 * found.timing.windows_s[each])) or None,
        }
        for each, expected in found.expected.items()
    ]
    return {
        "folder": str(folder),
        "messages": found.messages,
        "explained": explained + found.stored,
        "unrelated": {_shown(topic): count for topic, count in found.unrelated.most_common(100)},
        "unrelated_messages": found.unrelated.total(),
        "users": found.users,
        "inputs": sorted(_shown(each.topic()) for each in found.channels if each.is_input),
        "outputs": sorted(_shown(each.topic()) for each in found.channels if not each.is_input),
        "interactions": interactions,
    }


def _listed(texts: Sequence[str]) -> str:
    return ", ".join(texts[:_SHOWN]) + f" and {len(texts) - _SHOWN:,} more" * (len(texts) > _SHOWN)


def _in_words(account: dict[str, Any], *, is_guess: bool) -> Iterator[str]:
    yield f"Users publish on {_listed(account['inputs']) or 'nothing'}{' (a guess, which --send corrects)' * is_guess}"
    yield f"The application publishes on {_listed(account['outputs'])}"
    if account["unrelated"]:
        count = plural(account["unrelated_messages"], "message")
        yield f"Left out as unrelated: {count} on {_listed(list(account['unrelated']))}"
    yield f"Found {plural(account['users'] or 1, 'user')}, and {plural(len(account['interactions']), 'interaction')}:"
    for each in sorted(account["interactions"], key=lambda it: -it["count"])[: 2 * _SHOWN]:
        form = f"{each['form']} " * (each["form"] != "plain") + f"within {each['window_ms']} ms " * bool(
            each["window_ms"]
        )
        events, outputs = ", ".join(each["events"]), _listed(each["outputs"]) or "no reply"
        yield f"{each['count']:>9,}  {each['name']}: {form}{events} -> {outputs}"[:120]
    explained, related = account["explained"], account["messages"] - account["unrelated_messages"]
    yield f"The model explains {explained:,} of {related:,} related messages ({explained * 100 // related}%)."
    yield f"Wrote {MODEL} and tutti.toml. Next: tutti run {shlex.quote(account['folder'])} --broker URL"

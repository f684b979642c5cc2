import json

import pytest

from tests.rig.virtual import later, play_suite
from tutti.errors import BadInput
from tutti_agents.wire import Schema

MODEL = "output level: unsolicited; user rest 3s; task Main = rest;"
TABLES = 'identity.pool = 1\n[receive.level]\ntopic = "{id}/+"\nschema = "level.json"'


def play(folder, schema, payload=b"1"):
    def application(topic, _, bus):
        later(1, bus.publish, "tutti-1/level", payload)

    (folder / "level.json").write_text(schema)
    tables = f'wire.setup.send = ["hello"]\nsend.control.hello = {{ topic = "hello", text = "" }}\n{TABLES}'
    return play_suite(folder, MODEL, tables, application, scenarios=1)


@pytest.mark.parametrize(("payload", "verdict"), [(b"1", "passed"), (b"2", "failed"), (b"{", "failed")])
def test_a_scenario_that_only_listens_is_judged_by_the_schema(tmp_path, payload, verdict):
    assert play(tmp_path, '{"maximum": 1}', payload).summary.verdict == verdict


def test_repeats_that_follow_one_another_are_not_too_much(tmp_path):
    uuid = "([0-9a-f]){8}-(([0-9a-f]){4}-){3}([0-9a-f]){12}"
    schema = json.dumps({"pattern": f"^{uuid}/{uuid}$"})
    assert play(tmp_path, schema, b'"short"').summary.verdict == "failed"


@pytest.mark.parametrize(
    ("schema", "problem"),
    [
        ('{\n"type" 1}', "level.json:2: this is not valid JSON"),
        ('{"items": {"minimum": "1"}}', '`items/minimum` cannot be "1"'),
        ('{"$ref": "#/a", "a": {"type": 1}}', "`type` cannot be 1"),
        ('{"$ref": "https://example.invalid/a.json"}', "nothing is fetched"),
        ('{"items": {"$ref": "#/$defs/a"}}', "leads nowhere"),
        ('{"not": {"$ref": "#"}}', "in a circle"),
        ('{"$schema": "mine"}', "names no draft"),
        ('{"pattern": "(a{9999}){9999}"}', "repeats too much"),
        ('{"pattern": "((a{999}){0,1}){999}"}', "repeats too much"),
        (json.dumps({"pattern": "(b" * 20 + ")+" * 20}), "repeats too much"),
    ],
)
def test_a_bad_schema_is_reported_at_its_key(tmp_path, schema, problem):
    with pytest.raises(BadInput, match=f"tutti.toml:7: error: .*{problem}"):
        play(tmp_path, schema)


KINDS = [{"properties": {"kind": {"const": kind}, "n": {"maximum": most}}} for kind, most in (("a", 9), ("b", 1))]


@pytest.mark.parametrize(
    ("schema", "value", "problem"),
    [
        ({"multipleOf": 0.1}, 0.3, None),
        ({"multipleOf": 0.1}, 0.35, "`multipleOf`"),
        ({"pattern": r"^\p{L}+$"}, "été", None),
        ({"format": "date-time"}, "2016-12-31t23:59:60.5+01:00", None),
        ({"format": "date-time"}, "2025-02-30T00:00:00Z", "`format`"),
        ({"format": "date-time"}, "2025-01-01T00:00:00", "`format`"),
        ({"items": {"required": ["a"]}}, [{"a": 1}, {}], "`required` of its schema at `payload[1]`: 'a'"),
        ({"anyOf": KINDS}, {"kind": "b", "n": 2}, "`maximum` of its schema at `payload.n`: 2 came"),
        ({"items": {"$ref": "#"}}, json.loads("[" * 500 + "]" * 500), "nested too deeply"),
        ({"pattern": "^(a|aa)+$"}, "a" * 100 + "b", "takes over"),
    ],
)
def test_a_breach_names_its_rule_and_place(schema, value, problem):
    breach = Schema(schema).breach(value)
    assert problem in breach if problem else breach is None

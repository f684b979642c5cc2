import json

import pytest

from tutti.errors import BadInput
from tutti.suite.csv_tables import read_csv
from tutti.suite.loading import load_suite

MODEL = "var sid: string; interaction say = Speech_say -> lamp; task Main = say;"
SEND = '[send.speech.say]\ntopic = "in"\ntext = "x"\n'
RECEIVE = '[receive.lamp]\ntopic = "out"\n'


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (RECEIVE, "there is no [send.speech.say]"),
        (SEND, "there is no [receive.lamp]"),
        (SEND.replace('x"', '{event.txet}"') + RECEIVE, "did you mean `text`"),
        (SEND.replace('x"', '{var.sd}"') + RECEIVE, "did you mean `sid`"),
        (SEND.replace('x"', '{id|slog}"') + RECEIVE, "did you mean `slug`"),
        (SEND.replace('"in"', '"in/#"') + RECEIVE, "has no `+` or `#`"),
        (SEND + "json = 1\n" + RECEIVE, "one of `json`"),
        (SEND + RECEIVE + 'fields.a = "b["', "not a JMESPath"),
        pytest.param(f'{SEND}{RECEIVE}fields.a = "{"[" * 3000}a{"]" * 3000}"', "nested at most 100 deep", id="deep"),
        pytest.param(f'{SEND}{RECEIVE}fields.a = "{"a|" * 3000}a"', "nested at most 100 deep", id="long"),
        (SEND + RECEIVE + "mach = {}", "did you mean `match`"),
        (SEND + RECEIVE + '[wire]\nready.tasks = ["sey"]', "did you mean `say`"),
        ('wire.preset = "hermse"', "did you mean `hermes`"),
        ('identity = { name = "same", pool = 2 }', "must have different names"),
        ("identity.pool = 2", "does nothing under the native protocol"),
        ("simulators.speech.word_eror_rate = 0.1", "did you mean `word_error_rate`"),
        ("simulators.speach = {}", "did you mean `speech`"),
        ('simulators.gps.level = "raw"', "'device', 'modality' or 'task'"),
        ('routes.city = "m.ttt"', "has no positions"),
    ],
)
def test_a_wrong_format_is_refused_with_the_cause(tmp_path, tables, message):
    (tmp_path / "m.ttt").write_text(MODEL)
    (tmp_path / "tutti.toml").write_text(f'model = "m.ttt"\n{tables}')
    with pytest.raises(BadInput) as caught:
        load_suite(tmp_path)
    assert message in str(caught.value)


def test_a_suite_overrides_any_part_of_a_preset(tutti):
    model = "interaction walk = Gps_fix; task Main = walk;"
    tables = 'wire.preset = "homeassistant"\nidentity.name = "a b{n}"\nsend.gps."*".json.extra = 1'
    discovery, fix, removal = tutti("run", tutti.suite(model, tables, app=None), "--dry-run").stdout.splitlines()
    assert '"json_attributes_topic":"' + fix.split()[0] in discovery
    assert json.loads(fix.split()[1]).keys() == {"latitude", "longitude", "gps_accuracy", "extra"}
    assert removal == "homeassistant/device_tracker/a_b1/config  (retained)"


@pytest.mark.parametrize(
    "saved",
    [
        b'name,floor,code\nhall,0,007\n"a, b",1.5,\n',
        "\ufeffname;floor;code;\r\nhall; 0;007;\r\n;;;\r\na, b;1.5\r\n\r\n".encode(),
        b"name\tfloor\tcode\nhall\t0\t007\na, b\t1.5\t\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, saved):
    (tmp_path / "t.csv").write_bytes(saved)
    assert read_csv(tmp_path / "t.csv") == (("name", "floor", "code"), (("hall", 0, "007"), ("a, b", 1.5, None)))


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("", "a row of names"),
        ("a,A\n1,2", "a name of its own"),
        ("a\n1,2", ":2: this row has more"),
        ("a;b\n1,5;2", "ambiguous"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(tmp_path, saved, message):
    (tmp_path / "t.csv").write_text(saved)
    with pytest.raises(BadInput, match=message):
        read_csv(tmp_path / "t.csv")

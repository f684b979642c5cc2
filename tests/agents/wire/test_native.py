import orjson
import pytest

from tutti_agents.wire.dialect import Identity, Outgoing
from tutti_agents.wire.native import Native, encode_event, to_json


@pytest.mark.parametrize("spliced", [False, True])
def test_an_event_is_one_json_object_and_each_role_counts_its_own(spliced):
    line = Native("g").attach('s"é', [Identity("one"), Identity("two")], None, None)
    name, data = 'say "100%"\n', {"audio": b"\0\xff", "level": 1e-7}
    for role, seq in (0, 0), (1, 0), (1, 1):
        session = f's"é-r{role}'
        event = {"session": session, "seq": seq, "t": 1_500_000, "modality": "speech", "name": name}
        payload = orjson.dumps(event | {"data": {"audio": "AP8=", "level": 1e-7}})
        (message,) = line.encode(role, "speech", name, data, 1.5000009, to_json(data) if spliced else None)
        assert message == Outgoing(f"tutti/g/{session}/in/speech", payload)
        assert message == encode_event("g", session, seq, 1.5000009, "speech", name, data)

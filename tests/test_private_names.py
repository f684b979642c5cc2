"""The private names of Ray and the MQTT clients that Tutti uses. A new one needs a reason why no public one serves.

`agents/transport/test_contract.py` fails if a library drops one.
"""

import ast
import re

import pytest

from tests.rig import needs

FOLDERS = ("agents", "orchestrator", "modality_simulators", "examples")
IMPORTS_ONE = re.compile(r"^\s*(from|import) (ray|aiomqtt|paho|mqttium)\b", re.MULTILINE)
PYTHONS_OWN = {"_exit", "_asdict", "_fields", "_replace"}
ALLOWED = {
    "agents/tutti_agents/transport/aiomqtt_connection.py": {
        "_client": "aiomqtt offers no way to its Paho client, and so to the callbacks and the socket",
        "_max_inflight_messages": "the setter refuses once connected, which is when a broker states its maximum",
        "_handle_pubrec": "no callback tells of a PUBREC, in which a broker refuses a message of QoS 2",
        "_in_packet": "Paho drops the reason code of that PUBREC",
    },
    "agents/tutti_agents/transport/mqttium_connection.py": {
        "_engine": "no public call checks and encodes a message without sending it",
        "_write_pump": "`publish_many` queues messages one by one, at several times the cost",
        "_decoder": "`disconnect` keeps 64 kB to read into until the next collection, which may be far off",
        "_transport": "`disconnect` always says goodbye, after which no will is published",
        "_writer": "closing the transport would flush it, and say goodbye in TLS",
    },
}


def private_names(source):
    """What a class has on `self` is its own, unless it has a base from which it might have come."""
    nodes = list(ast.walk(ast.parse(source)))
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    theirs = {
        each.asname or each.name for node in imports if IMPORTS_ONE.match(ast.unparse(node)) for each in node.names
    }
    names = []
    for node in nodes:
        match node:
            case ast.Attribute(value, name) if ast.unparse(value) not in ("self", "cls"):
                names.append(name)
            case ast.keyword(str(name)) | ast.alias(name) | ast.ImportFrom(str(name)):
                names += name.split(".")
            case ast.Call(ast.Name("getattr" | "setattr" | "hasattr"), [_, ast.Constant(name), *_]):
                names.append(name)
            case ast.ClassDef(bases=bases) if any(ast.unparse(each).split(".")[0] in theirs for each in bases):
                names += [getattr(each, "attr", None) or getattr(each, "name", None) or "" for each in ast.walk(node)]
    return {name for name in names if re.match("_[a-zA-Z]", name)} - PYTHONS_OWN


def test_only_the_listed_private_names_are_used():
    files = (file for folder in FOLDERS for file in (needs.ROOT / folder).rglob("*.py"))
    sources = {str(it.relative_to(needs.ROOT)): it.read_bytes().decode() for it in files if is_ours(it)}
    found = {path: private_names(source) for path, source in sources.items() if IMPORTS_ONE.search(source)}
    assert {path: names for path, names in found.items() if names} == {path: set(it) for path, it in ALLOWED.items()}


def is_ours(file):
    """Examples install real applications beside themselves."""
    return not {"site-packages", "node_modules"} & set(file.relative_to(needs.ROOT).parts)


@pytest.mark.parametrize(
    "source",
    [
        "import ray._secret.services",
        "from mqttium._secret import Thing",
        "from mqttium import _secret",
        "ray.init(_secret=1)",
        "self._client._secret = 1",
        "getattr(client, '_secret')",
        "import aiomqtt\nclass Mine(aiomqtt.Client):\n def _secret(self): pass",
        "from aiomqtt import Client\nclass Mine(Client):\n def look(self): return self._secret",
    ],
)
def test_each_way_to_use_one_is_seen(source):
    assert private_names(source) == {"_secret"}

"""`tutti explorer serve`, over real XML-RPC."""

import json
import re
from xmlrpc.client import Fault, ServerProxy

import pytest

from tests.rig import needs
from tests.rig.command import Tutti

FIELD = {"class": "android.widget.EditText", "resource_id": "app:id/email", "editable": True, "text": None}
FIELD |= {"bounds": [[0, 0], [500, 100]], "children": []}
BUTTON = {"class": "android.widget.Button", "text": "Go", "clickable": True, "bounds": [[0, 100], [500, 200]]}
KEY = {"event_type": "key", "name": "BACK"}


def tree(*views):
    return {"class": "android.widget.FrameLayout", "bounds": [[0, 0], [1080, 1920]], "children": list(views)}


@pytest.fixture(scope="module")
def service(tmp_path_factory, fork_server):
    tutti = Tutti(tmp_path_factory.mktemp("serve"), fork_server)
    serving = tutti.start("explorer", "serve", "--port", 0)
    address = re.search(r"-humanoid (\S+)", serving.until(lambda: "-humanoid" in serving.stderr).stderr)[1]
    assert address.startswith("127.0.0.1:")
    with ServerProxy(f"http://{address}/") as proxy:
        yield proxy
    tutti.end_all()


def predict(service, trees, events, past=()):
    request = {
        "history_view_trees": trees,
        "history_events": past,
        "possible_events": events,
        "screen_res": [1080, 1920],
    }
    return json.loads(service.predict(json.dumps(request)))


def test_droidbots_own_requests_are_answered(service):
    request = needs.shared("droidbot/rpc_predict_request.json").read_text()
    answer = json.loads(service.predict(request))
    assert sorted(answer["indices"]) == list(range(len(json.loads(request)["possible_events"])))
    assert answer["indices"] != sorted(answer["indices"])
    assert isinstance(answer["text"], str)
    request = needs.shared("droidbot/rpc_render_request.json").read_text()
    for render in (service.render_view_tree, service.render_content_free_view_tree):
        assert render(request) == render(request) != render('{"view_tree": {}, "screen_res": [1, 1]}')


def test_a_field_comes_before_its_button_until_it_is_filled_and_gets_text_that_suits_it(service):
    form = tree(FIELD, BUTTON)
    events = [KEY, {"event_type": "touch", "view": BUTTON}, {"event_type": "set_text", "view": FIELD}]
    first = predict(service, [form], events)
    assert (first["indices"], "@example." in first["text"]) == ([2, 1, 0], True)
    assert predict(service, [form, form], events, events[2:])["indices"][0] == 1


@pytest.mark.parametrize("trees", [[{}], [None], [], [{}, tree(BUTTON)]])
def test_an_empty_screen_and_events_with_no_view_are_ranked(service, trees):
    events = [
        KEY,
        {"event_type": "intent"},
        {"event_type": "scroll", "direction": "UP"},
        {"event_type": "touch", "view": None},
    ]
    assert sorted(predict(service, trees, events, [KEY])["indices"]) == [0, 1, 2, 3]
    assert predict(service, trees, [])["indices"] == []


def test_only_the_full_rendering_tells_texts_apart(service):
    one, other = (json.dumps({"view_tree": tree(BUTTON | {"text": text})}) for text in "ab")
    assert service.render_view_tree(one) != service.render_view_tree(other)
    assert service.render_content_free_view_tree(one) == service.render_content_free_view_tree(other)


def test_a_bad_request_is_a_fault_that_names_it(service):
    with pytest.raises(Fault, match="Invalid JSON"):
        service.predict("{")
    with pytest.raises(Fault, match="`bounds`"):
        predict(service, [tree({"bounds": "everywhere"})], [KEY])

import pytest

from tutti.suite.brokers import parse_broker


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("localhost", "mqtt://localhost:1883"),
        ("tcp://127.0.0.1:1", "mqtt://127.0.0.1:1"),
        ("mqtts://[::1]", "mqtts://[::1]:8883"),
        ("ws://localhost", "ws://localhost:80/mqtt"),
        ("wss://ann:pw@localhost:9/path", "wss://localhost:9/path"),
    ],
)
def test_a_url_gets_its_defaults_and_loses_its_credentials(given, url):
    assert parse_broker(given).url == url


def test_credentials_are_decoded_and_never_shown():
    endpoint = parse_broker("mqtt://ann:a%2Fsecret@localhost")
    assert (endpoint.username, endpoint.password) == ("ann", "a/secret")
    assert "secret" not in repr(endpoint)


@pytest.mark.parametrize(
    "url",
    ["http://a:secret@h", "mqtt://a:secret@", "mqtt://a:secret@h:99999", "mqtt://a:secret/x@h", "mqtt://a:1#secret@h"],
)
def test_an_error_in_a_url_does_not_repeat_it(url):
    with pytest.raises(ValueError, match="URL") as caught:
        parse_broker(url)
    assert "secret" not in str(caught.value)

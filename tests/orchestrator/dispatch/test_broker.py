from tutti.dispatch.broker import free_port


def test_ports_that_are_asked_for_together_differ():
    assert {len({free_port() for _ in range(100)}) for _ in range(30)} == {100}

import pytest

from tutti_agents.explorer.ui_trees import read_screen

LABEL = {"text": "Open", "bounds": [0, 0, 50, 20]}


def tree(*views):
    return {"bounds": [0, 0, 100, 100], "children": list(views)}


def test_a_container_that_takes_touches_is_named_after_its_text_and_makes_that_interactive():
    screen = read_screen(tree({"clickable": True, "bounds": [[0, 0], [100, 40]], "children": [LABEL]}))
    assert [(action.kind, action.label, action.box) for action in screen.actions] == [
        ("touch", "Open", (0, 0, 100, 40))
    ]
    assert [element.interactive for element in screen.view.elements] == [True]


@pytest.mark.parametrize("hindrance", [{"visible": False}, {"enabled": False}, {"bounds": [0, 100, 50, 120]}])
def test_what_cannot_be_used_is_not_offered(hindrance):
    assert read_screen(tree(LABEL | {"clickable": True} | hindrance)).actions == ()


def test_depth_is_no_limit_and_size_is():
    deep = LABEL
    for _ in range(5000):
        deep = tree(deep)
    assert len(read_screen(deep).view.elements) == 1
    with pytest.raises(ValueError, match="limit of 20,000 views"):
        read_screen(tree(*[LABEL] * 20_000))

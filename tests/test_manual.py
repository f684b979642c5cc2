import re
import tomllib

import pytest

from tests.rig import manual
from tests.rig.needs import ROOT
from tests.rig.pages import PAGES, anchors, blocks, unexplained
from tutti.language.compiler import compile_text
from tutti.language.generation import Generator
from tutti.results.summary import Summary
from tutti.suite import schema, wire
from tutti.suite.loading import load_suite
from tutti.suite.presets import presets
from tutti_agents.program.library import BUILTINS
from tutti_agents.wire.templates import FILTERS

MANUAL = [page for page in PAGES if "docs" in page.relative_to(ROOT).parts]
LAMP = "interaction say = Speech_command -> intent, lamp; task Main = say;"


def examples(language):
    """Those that are no file of their page's commands."""
    found = [(page, each.text) for page in PAGES for each in blocks(page) if each[:2] == (language, "")]
    return [pytest.param(code, id=f"{page.stem}-{number}") for number, (page, code) in enumerate(found)]


@pytest.mark.parametrize("model", examples("ttt"))
def test_every_model_compiles_without_a_warning_and_walks(model):
    compiled = compile_text(model)
    walk = Generator(compiled.program).walk(0, 0, 50)
    assert (compiled.source.report(), walk.error) == ("", None)
    assert walk.steps > 0


@pytest.mark.parametrize("suite", examples("toml"))
def test_every_suite_is_valid(suite, tmp_path):
    (tmp_path / tomllib.loads(suite).get("model", "unused.ttt")).write_text(LAMP)
    (tmp_path / "tutti.toml").write_text(suite)
    assert load_suite(tmp_path).suite.model.exists()


@pytest.mark.parametrize("code", examples("python"))
def test_every_program_runs_and_checks_its_own_result(code):
    assert "assert" in code
    exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    targets = [(page.parent / file if file else page, anchor) for file, anchor in links]
    assert [(file, at) for file, at in targets if not file.exists() or (at and at not in anchors(file))] == []


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.stem)
def test_every_page_opens_with_an_example_of_a_kind_that_is_run_and_explains_each_term_at_its_first_use(page):
    opening, _, rest = page.read_text().partition("```")
    assert (len(opening.split()) < 120, rest.split()[0] in ("sh", "ttt", "toml", "python", "yaml")) == (True, True)
    assert [found[0] for found, _ in unexplained(page) if page.stem != "concepts"] == []


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("suite", [k for t in (schema.Run, schema.Mqtt, schema.Application, schema.BodyStart) for k in t.model_fields]),
        ("formats", [f.alias or k for t in (wire.Send, wire.Receive, wire.Ready) for k, f in t.model_fields.items()]),
        ("formats", [*FILTERS, *presets()]),
        ("running", Summary.model_fields),
        ("language", BUILTINS),
    ],
)
def test_every_key_and_built_in_has_an_entry(page, names):
    text = (ROOT / f"docs/{page}.md").read_text()
    assert [name for name in names if not re.search(f"`{name}[`(]", text)] == []


def test_the_simulators_page_is_that_of_the_code():
    assert manual.PAGE.read_text() == manual.simulators_page()

import pytest

from tutti_agents.explorer.meanings import meaning_of


@pytest.mark.parametrize(
    ("label", "hints", "meaning"),
    [
        ("Log out", "", "leave"),
        ("SIGN-OFF (ann)", "", "leave"),
        ("Se déconnecter", "", "leave"),
        ("Close my account", "", "leave"),
        ("Kirjaudu ulos", "nav-link logout", "leave"),
        ("Done", "btnSignOut", "leave"),
        ("Close", "btn-save", "dismiss"),
        ("\N{MULTIPLICATION SIGN}", "", "dismiss"),
        ("", "icon fa-trash", "destroy"),
        ("Sign in", "", "confirm"),
        ("Blog outline", "", None),
        ("Address book", "", None),
    ],
)
def test_a_control_is_known_by_its_words_or_else_by_its_names_in_the_code(label, hints, meaning):
    assert meaning_of(label, hints) == meaning

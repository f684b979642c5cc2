"""Roundup's classic issue tracker, with a few issues."""

import sys
from pathlib import Path
from typing import Any

from roundup import configuration, init, instance, password
from roundup.cgi.wsgi_handler import RequestDispatcher

PACKAGE = "roundup"
_TITLES = ("The gate squeaks", "Paint the shed", "A tap drips", "Order more gravel", "The lamp flickers")


def _configure(folder: Path, url: str) -> None:
    settings = {
        "TRACKER_WEB": url,
        "RDBMS_BACKEND": "sqlite",
        "MAIL_DOMAIN": "example.org",
        "MAIL_HOST": "refused.invalid",
        "MAIL_DEBUG": str(folder / "mail.txt"),  # so none is sent
        "PASSWORD_PBKDF2_DEFAULT_ROUNDS": "1000",  # the default takes a good part of a second
    }
    configuration.CoreConfig(settings=settings).save(str(folder / "config.ini"))


def prepare(folder: Path) -> None:
    init.install(str(folder), str(Path(sys.prefix) / "share/roundup/templates/classic"))
    _configure(folder, "http://127.0.0.1/")
    tracker = instance.open(str(folder))
    tracker.init(password.Password("admin", config=tracker.config))
    database = tracker.open("admin")
    database.user.create(username="ann", realname="Ann", address="ann@example.org", roles="User")
    keywords = [database.keyword.create(name=name) for name in ("garden", "house")]
    for number, title in enumerate(_TITLES):
        message = database.msg.create(content=f"{title}, as of Monday.", author="1")
        database.issue.create(title=title, priority=str(number + 1), keyword=[keywords[number % 2]], messages=[message])
    database.commit()
    database.close()


def application(folder: Path, url: str) -> Any:
    _configure(folder, url)
    return RequestDispatcher(str(folder))

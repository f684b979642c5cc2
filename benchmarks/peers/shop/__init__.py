"""Django's admin, over its own users, sites, pages and redirects, and a small shop."""

from importlib import import_module
from pathlib import Path
from secrets import token_hex
from typing import Any

import django
from django.conf import settings
from django.contrib.staticfiles.handlers import StaticFilesHandler
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application

PACKAGE = "django"
_CONTRIB = ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles", "sites", "flatpages", "redirects")
_PROCESSORS = (
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
)


def _configure(folder: Path) -> None:
    settings.configure(
        SECRET_KEY=token_hex(),
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=f"{__name__}.urls",
        INSTALLED_APPS=[*(f"django.contrib.{each}" for each in _CONTRIB), __name__],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.common.CommonMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": _PROCESSORS},
            }
        ],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "shop.sqlite"}},
        DEFAULT_AUTO_FIELD="django.db.models.AutoField",
        EMAIL_BACKEND="django.core.mail.backends.dummy.EmailBackend",
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],  # the default takes a third of a second
        SITE_ID=1,
        STATIC_URL="/static/",
        TIME_ZONE="UTC",
    )
    django.setup()


def prepare(folder: Path) -> None:
    _configure(folder)
    call_command("migrate", run_syncdb=True, verbosity=0)
    import_module(f"{__name__}.stock").fill()


class Cached(StaticFilesHandler):
    """As a web server in front of Django would have it."""

    def serve(self, request: Any) -> Any:
        response = super().serve(request)
        response["Cache-Control"] = "max-age=3600"
        return response


def application(folder: Path, url: str) -> Any:
    _configure(folder)
    return Cached(get_wsgi_application())

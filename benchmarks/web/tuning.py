"""The four applications that the explorer may be tuned on."""

from benchmarks.web.applications import Application, click, fill

JSONEDITOR = Application("jsoneditor", "/pages/jsoneditor.html")
TIDDLYWIKI = Application("tiddlywiki", "/tiddlywiki/built/index.html")
SVGEDIT = Application("svgedit", "/svgedit/dist/editor/index.html")
DJANGO = Application(
    "django",
    "/admin/",
    site="shop",
    login=(fill("#id_username", "keeper"), fill("#id_password", "keeper"), click("[type=submit]")),
)
TUNING = (JSONEDITOR, TIDDLYWIKI, SVGEDIT, DJANGO)

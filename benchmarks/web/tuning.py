"""The four applications that the explorer may be tuned on."""

from benchmarks.web.applications import Application, Defect, Patch, click, fill

_JSONEDITOR_JS = "/jsoneditor/dist/jsoneditor.js"
JSONEDITOR = Application(
    "jsoneditor",
    "/pages/jsoneditor.html",
    defects=(
        Defect(
            "seeded-jsoneditor-type",
            "changing a value's type, in a submenu of its row",
            Patch(_JSONEDITOR_JS, "        this.changeType(newType);"),
            (
                click("tr:has-text('count') .jsoneditor-contextmenu-button"),
                click(".jsoneditor-menu button:has-text('Type')"),
                click(".jsoneditor-menu .jsoneditor-type-string"),
            ),
        ),
        Defect(
            "seeded-jsoneditor-compact",
            "compacting the text, in another mode",
            Patch(_JSONEDITOR_JS, "textmode.compact = function () {"),
            (
                click("button.jsoneditor-modes"),
                click(".jsoneditor-type-modes:has-text('Text')"),
                click(".jsoneditor-compact"),
            ),
        ),
    ),
)

_TIDDLYWIKI_HTML = "/tiddlywiki/built/index.html"
TIDDLYWIKI = Application(
    "tiddlywiki",
    _TIDDLYWIKI_HTML,
    defects=(
        Defect(
            "seeded-tiddlywiki-rename",
            "saving a tiddler under a changed title",
            Patch(_TIDDLYWIKI_HTML, "this.wiki.deleteTiddler(draftOf);"),
            (
                click("[title='Create a new tiddler']"),
                fill("input.tc-titlebar", "Beans"),
                click("[title^='Confirm changes']"),
            ),
            refused=(
                click("[title='Create a new tiddler']"),
                fill("input.tc-titlebar", ""),
                click("[title^='Confirm changes']"),
            ),
        ),
    ),
)

_PROPERTIES = (click("#storage_ok"), click("#main_button"), click("#tool_docprops"))
SVGEDIT = Application(
    "svgedit",
    "/svgedit/dist/editor/index.html",
    defects=(
        Defect(
            "seeded-svgedit-properties",
            "saving the document's properties, with a valid size",
            Patch("/svgedit/dist/editor/Editor.js", 'pref("img_save", i),', "{},"),
            (*_PROPERTIES, click("#tool_docprops_save")),
            refused=(*_PROPERTIES, fill("#canvas_width", "wide"), click("#tool_docprops_save")),
        ),
    ),
)

_PRODUCT = (click(".model-product .addlink"), fill("#id_name", "Nuts"), fill("#id_slug", "nuts"))
DJANGO = Application(
    "django",
    "/admin/",
    site="shop",
    login=(fill("#id_username", "keeper"), fill("#id_password", "keeper"), click("[type=submit]")),
    defects=(
        Defect(
            "seeded-django-product",
            "adding a product, with a name, a new slug and a price",
            r"POST /admin/shop/product/add/\S* 302 /admin/(?!login)",
            (*_PRODUCT, fill("#id_price", "2.50"), click("[name=_save]")),
            refused=(*_PRODUCT, click("[name=_save]")),
        ),
        Defect(
            "seeded-django-delete",
            "deleting any one record from its page, once that is confirmed",
            r"POST /admin/\w+/\w+/\d+/delete/\S* 302 /admin/(?!login)",
            (
                click("a:text-is('Tags')"),
                click("a:text-is('Local')"),
                click(".deletelink"),
                click("#content [type=submit]"),
            ),
        ),
    ),
)

TUNING = (JSONEDITOR, TIDDLYWIKI, SVGEDIT, DJANGO)

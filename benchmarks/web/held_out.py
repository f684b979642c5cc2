"""The four applications that are run once, at the end. Whoever tunes the explorer should not read on."""

from benchmarks.web.applications import Application, Defect, Patch, choose, click, fill

_ANCHOR = (click(".tox-mbtn:has-text('Insert')"), click("[role=menuitem]:has-text('Anchor')"))
_SAVE = click(".tox-dialog button:text-is('Save')")
TINYMCE = Application(
    "tinymce",
    "/pages/tinymce.html",
    defects=(
        Defect(
            "seeded-tinymce-1",
            "inserting an anchor, whose name must be a valid id",
            Patch("/tinymce/plugins/anchor/plugin.js", "insert(editor, newId);"),
            (*_ANCHOR, fill(".tox-dialog input", "beds"), _SAVE),
            refused=(*_ANCHOR, fill(".tox-dialog input", "two beds"), _SAVE),
        ),
        Defect(
            "seeded-tinymce-2",
            "inserting the date or time, from a submenu",
            Patch("/tinymce/plugins/insertdatetime/plugin.js", "const insertDateTime = (editor, format) => {"),
            (
                _ANCHOR[0],
                click("[role=menuitem]:has-text('Date/time')"),
                click("[role=menuitem] :text-matches('[0-9]:[0-9]')"),
            ),
        ),
    ),
)

GRAPESJS = Application(
    "grapesjs",
    "/pages/grapesjs.html",
    defects=(
        Defect(
            "seeded-grapesjs-1",
            "giving a selected component a new class",
            Patch("/grapesjs/dist/grapes.min.js", "e&&(this.module.addSelected({label:e}),", "{},"),
            (
                lambda page: page.frame_locator(".gjs-frame").locator("h1").click(),
                click("#gjs-clm-add-tag"),
                lambda page: page.locator("#gjs-clm-new").press_sequentially("wide\n"),
            ),
        ),
    ),
)

_PREVIEW = ".fjs-pgl-section:has-text('Form Preview')"
_BOOK = click(f"{_PREVIEW} button:text-is('Book')")
_GUEST = fill(f"{_PREVIEW} .fjs-form-field-textfield input", "Ann")
FORM_JS = Application(
    "form-js",
    "/pages/form-js.html",
    defects=(
        Defect(
            "seeded-form-js-1",
            "sending the previewed form, with a name and a positive number",
            Patch(
                "/@bpmn-io/form-js/dist/form-playground.umd.js",
                "const errors = this.validate();",
                "if (!Object.keys(errors).length) {};",
            ),
            (_GUEST, fill(f"{_PREVIEW} .fjs-form-field-number input", "2"), _BOOK),
            refused=(_GUEST, _BOOK),
        ),
    ),
)

_ISSUE = (click("a:text-is('Create New')"), fill("[name=title]", "The fence leans"))
ROUNDUP = Application(
    "roundup",
    "/",
    site="tracker",
    login=(fill("[name=__login_name]", "admin"), fill("[name=__login_password]", "admin"), click("[value=Login]")),
    defects=(
        Defect(
            "seeded-roundup-1",
            "creating an issue, with a title and a priority",
            r"POST /issue\?\S* 302 \S*/issue\d+\?",
            (*_ISSUE, choose("[name=priority]", "bug"), click("[name=submit_button]")),
            refused=(*_ISSUE, click("[name=submit_button]")),
        ),
        Defect(
            "seeded-roundup-2",
            "saving a change to a user's details",
            r"POST /user\d+\?\S* 302 \S*edited",
            (click("a:text-is('Your Details')"), fill("[name=phone]", "555 0100"), click("[name=submit_button]")),
            refused=(
                click("a:text-is('Your Details')"),
                fill("[name=timezone]", "Nowhere"),
                click("[name=submit_button]"),
            ),
        ),
    ),
)

HELD_OUT = (TINYMCE, GRAPESJS, FORM_JS, ROUNDUP)

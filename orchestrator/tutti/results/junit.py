"""JUnit XML: a test case for each task and property, and one for the run as a whole."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from tutti.errors import BadInput
from tutti.results.stream import Reporter
from tutti.results.summary import Finding, Summary
from tutti.results.wording import error_details, finding_details, finding_title

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def _legal(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def _tell(case: Element, findings: list[Finding], *, counted: bool) -> None:
    about = {"type": findings[0].property, "message": _legal(findings[0].message)} if findings else {}
    told = SubElement(case, "failure", about) if counted else SubElement(case, "system-out")
    told.text = _legal("\n\n".join("\n".join((finding_title(each), *finding_details(each))) for each in findings))


class Junit(Reporter):
    def __init__(self, path: Path) -> None:
        """Finds out now, and not after hours, whether the file can be written."""
        self._path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"")
        except OSError as error:
            raise BadInput(f"cannot write {path}: {error.strerror}") from None

    def end(self, summary: Summary) -> None:
        model = _legal(summary.setup.model)
        suite = Element("testsuite", name=model, time=str(summary.wall_s))
        SubElement(SubElement(suite, "properties"), "property", name="seed", value=str(summary.seed))
        for checks in summary.checks:
            case = SubElement(suite, "testcase", classname=f"{model}.{checks.task}", name=checks.property)
            if found := [f for f in summary.findings if (checks.task, checks.property) in f.breaks()]:
                _tell(case, found, counted=bool(summary.counted_findings()))
        for judged in summary.thresholds:
            case = SubElement(suite, "testcase", classname=f"{model}.threshold", name=_legal(judged.threshold))
            if judged.verdict != "passed":
                SubElement(case, "failure" if judged.verdict == "failed" else "error", message=judged.measured)
        for name, verdict in summary.cases.items():
            case = SubElement(suite, "testcase", classname=f"{model}.case", name=_legal(name))
            if verdict != "passed":
                SubElement(case, {"failed": "failure", "stale": "skipped"}.get(verdict, "error"), message=verdict)
        whole = SubElement(suite, "testcase", classname=model, name="the run reaches a verdict")
        if summary.verdict == "failed" and not suite.findall("*/failure"):
            _tell(whole, summary.findings, counted=True)
        if summary.reason is not None:
            error = SubElement(whole, "error", message=_legal(summary.reason))
            error.text = _legal("\n\n".join("\n".join(error_details(each)) for each in summary.errors))
        for attribute, tag in (("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error")):
            suite.set(attribute, str(len(suite.findall(tag))))
        root = Element("testsuites", suite.attrib)
        root.append(suite)
        indent(root)
        ElementTree(root).write(self._path, encoding="utf-8", xml_declaration=True)

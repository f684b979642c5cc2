"""Reads `.proto` files, and checks what a suite says of their messages."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from tutti.errors import BadInput, did_you_mean
from tutti_agents.codecs import Misfit, Pending, Protobuf
from tutti_agents.wire import Template

_DEADLINE_S = 60
_MOST_ERRORS = 10
_MOST_LISTED = 12
_ERROR = re.compile(r"^(.+?):(\d+):\d+: (?!warning: )(.+)$", re.MULTILINE)
# Nodes of JMESPath whose children each start from what the one before gave, and those that only begin with their first.
_CHAINS = ("subexpression", "index_expression", "projection", "flatten", "pipe")
_BEGINNINGS = ("comparator", "or_expression", "and_expression", "not_expression", "value_projection")


def load_message(file: Path, message: str) -> Protobuf:
    try:
        content = file.read_bytes()
    except OSError as error:
        raise BadInput(f"{file}: error: {error.strerror}") from None
    descriptors, names = _compiled(file, file.resolve(), content)
    message = message.removeprefix(".")
    if message not in names:
        unqualified = [name for name in names if name.casefold().endswith(f".{message.casefold()}")]
        fix = f"did you mean `{unqualified[0]}`?" if unqualified else _fix(message, names)
        raise ValueError(f"{file.name} has no message `{message}`; {fix}")
    codec = Protobuf(descriptors, message)
    codec.stray(())  # so that what the runtime refuses is found now, and not by a worker
    return codec


def shape_problems(
    codec: Protobuf, shape: Any, kind_of: Callable[[Template], type | None]
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each with the keys that lead to it, among which an index is written as text."""
    for misfit in codec.misfits(_pending(shape, kind_of)):
        yield misfit.keys, _worded(misfit)


def path_problem(codec: Protobuf, jmespath_expression: str) -> str | None:
    try:
        names, _ = _leading_names(jmespath.compile(jmespath_expression).parsed)
    except (JMESPathError, RecursionError):
        return None  # which is reported for every encoding alike
    misfit = codec.stray(names)
    return _worded(misfit) if misfit else None


@lru_cache(maxsize=64)
def _compiled(file: Path, real: Path, content: bytes) -> tuple[bytes, tuple[str, ...]]:
    """Its descriptors, and the messages in them, with the file's own first."""
    from google.protobuf.descriptor_pb2 import FileDescriptorSet

    if b"\0" in content:
        raise BadInput(f"{file}:1: error: this file is not UTF-8 text (it holds zero bytes); save it as UTF-8")
    descriptors = _protoc(file)
    files = reversed(FileDescriptorSet.FromString(descriptors).file)
    return descriptors, tuple(name for each in files for name in _messages(each.package, each.message_type))


def _protoc(file: Path) -> bytes:
    """In a process of its own, because protoc writes its errors straight to standard error, and may abort."""
    folder = file.parent.resolve()
    roots = [Path(*[".."] * up) for up in range(len(folder.parents) + 1)]  # relative, as protoc splits at `:` and `=`
    with TemporaryDirectory(prefix="tutti-proto-") as scratch:
        output = Path(scratch, "descriptors")
        options = [*(f"--proto_path={root}" for root in roots), "--include_imports", f"--descriptor_set_out={output}"]
        command = [sys.executable, "-P", "-X", "utf8", "-m", "grpc_tools.protoc", *options, f"./{file.name}"]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(str(Path(each).resolve()) for each in sys.path if each)
        }
        try:
            ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=_DEADLINE_S)
        except subprocess.TimeoutExpired:
            raise BadInput(f"{file}: error: it was not compiled within {_DEADLINE_S} s") from None
        if ended.returncode:
            raise BadInput(_errors(file, roots, ended.stderr.decode(errors="replace")))
        return output.read_bytes()


def _errors(file: Path, roots: Sequence[Path], printed: str) -> str:
    lines = []
    for name, line, problem in _ERROR.findall(printed)[:_MOST_ERRORS]:
        place = next(filter(Path.exists, (file.parent / root / name for root in roots)), Path(name))
        text = problem[0].lower() + problem[1:].rstrip().removesuffix(".")
        lines.append(f"{place.resolve() if '..' in place.parts else place}:{line}: error: {text}")
    last = printed.strip().rpartition("\n")[2].removeprefix(f"{file.name}: ")
    return "\n".join(lines) or f"{file}: error: {last[:300] or 'protoc ended without saying why'}"


def _messages(scope: str, messages: Iterable[Any]) -> Iterator[str]:
    for message in messages:
        if not message.options.map_entry:
            name = f"{scope}.{message.name}".removeprefix(".")
            yield name
            yield from _messages(name, message.nested_type)


def _pending(shape: Any, kind_of: Callable[[Template], type | None]) -> Any:
    if isinstance(shape, dict):
        return {key: _pending(value, kind_of) for key, value in shape.items()}
    if isinstance(shape, list):
        return [_pending(value, kind_of) for value in shape]
    if isinstance(shape, Template):
        return Pending(kind_of(shape), shape.text) if shape.placeholders else shape.text
    return shape


def _worded(misfit: Misfit) -> str:
    return f"{misfit.problem}; {_fix(misfit.word, misfit.known)}" if misfit.known else misfit.problem


def _fix(word: str, known: Sequence[str]) -> str:
    listed = ", ".join(known[:_MOST_LISTED]) + (", ..." if len(known) > _MOST_LISTED else "")
    return did_you_mean(word, known) or f"it has {listed or 'none'}"


def _leading_names(node: Any) -> tuple[list[str], bool]:
    """The fields that an expression first descends through, and whether it does nothing else."""
    kind, children = node["type"], node["children"]
    if kind == "field":
        return [node["value"]], True
    if kind in _BEGINNINGS:
        return _leading_names(children[0])[0], False
    if kind not in _CHAINS and kind != "filter_projection":
        return [], kind in ("identity", "current", "index", "slice")
    names: list[str] = []
    for child in children[:2] if kind == "filter_projection" else children:  # a filter's third is its condition
        more, is_whole = _leading_names(child)
        names += more
        if not is_whole:
            return names, False
    return names, True

"""The attributes of an ARFF file, and which of them are the labels."""

import re
from typing import NamedTuple
from xml.etree import ElementTree

from lowfold.data.names import NameIndex, listing, quote
from lowfold.errors import InputError

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_VALUE = re.compile(rf"\s*+({QUOTED}|[^,]*+)\s*+(,|$)")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s++({QUOTED}|[^\s{{]++)\s*+(\{{.*\}}|[a-z]++)")
_MEKA_LABELS = re.compile(r"(?:^|[\s:])-C\s+(-?\d{1,9})")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class Attribute(NamedTuple):
    name: str
    kind: str  # numeric, nominal or string
    values: list[str]  # of a nominal attribute

    @property
    def is_binary(self) -> bool:
        return sorted(self.values) == ["0", "1"]


def unquote(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), value[1:-1])


def split_values(line: str) -> list[str]:
    values = []
    for found in _VALUE.finditer(line):
        values.append(unquote(found[1].strip()))
        if not found[2]:
            break
    return values


def parse_header(text: str) -> tuple[str, list[Attribute]]:
    relation, attributes = "", []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line.lower().startswith("@relation"):
            relation = unquote(line[len("@relation") :].strip())
        elif found := _ATTRIBUTE.match(line):
            attributes.append(_attribute(unquote(found[1]), found[2]))
        elif line and not line.startswith("%"):
            raise InputError(
                f"Line {number} of the ARFF header is not `@attribute NAME TYPE`: {quote(line)}."
            )
    if not attributes:
        raise InputError("The ARFF file has no @attribute lines.")
    return relation, attributes


def _attribute(name: str, declared: str) -> Attribute:
    if declared.startswith("{"):
        return Attribute(name, "nominal", split_values(declared[1:-1]))
    if declared.lower() in ("numeric", "real", "integer"):
        return Attribute(name, "numeric", [])
    if declared.lower() in ("string", "date"):
        return Attribute(name, "string", [])
    raise InputError(f"The attribute {quote(name)} has the type {quote(declared)}, which is not read.")


def declared_target(
    relation: str, attributes: list[Attribute], labels_xml: bytes | None
) -> tuple[tuple[str, ...], str | None]:
    """The target's names, or else why the file's own declaration cannot be used."""
    if labels_xml is not None:
        return _mulan_labels(labels_xml, attributes), None
    remedy = "Name the labels in `target`, or send Mulan's XML file as `labels`."
    if meka := _MEKA_LABELS.search(relation.partition("weka.filters")[0]):
        count = int(meka[1])
        if "weka.filters.unsupervised.attribute" in relation:
            return (
                (),
                f"The relation says -C {count}, but Weka filters have changed the attributes since. {remedy}",
            )
        labels = attributes[:count] if count > 0 else attributes[count:]
        if not 0 < abs(count) < len(attributes) or any(label.kind != "nominal" for label in labels):
            return (), f"The relation says -C {count}, but those attributes are not labels. {remedy}"
        return tuple(label.name for label in labels), None
    if attributes[-1].kind != "nominal":
        return (), None
    several = len(attributes) > 1 and attributes[-1].is_binary and attributes[-2].is_binary
    if several and attributes[-1].name.lower() != "class":
        return (), f"The file ends in several 0/1 attributes, and does not say which are labels. {remedy}"
    return (attributes[-1].name,), None


def _mulan_labels(xml: bytes, attributes: list[Attribute]) -> tuple[str, ...]:
    try:  # Expat bounds the expansion of entities, and ElementTree fetches none.
        elements = ElementTree.fromstring(xml).iterfind(".//{*}label")
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"`labels` is not valid XML: {quote(str(error))}.") from None
    names = [element.get("name", "") for element in elements]
    if not names:
        raise InputError('`labels` has no <label name="..."> element.')
    index = NameIndex([attribute.name for attribute in attributes])
    if absent := [name for name in names if index.find(name) is None]:
        raise InputError(f"`labels` names attributes that the ARFF file lacks: {listing(absent)}.")
    return tuple(names)

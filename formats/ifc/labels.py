"""What exporters say of an element: its material, profile, mark and purpose."""

import re
from dataclasses import dataclass
from typing import Any

import ifcopenshell.util.element as elements
import numpy as np

from ...geometry.members import Role
from ...geometry.sections import Section, find_profile

_STEEL = re.compile(
    r"steel|staal|stahl|acier|acero|acciaio|stål|metal|\bS ?[2-6]\d\d|\bA\d{2,3}", re.I
)
_FOREIGN = {
    "timber": re.compile(r"timber|wood|lumber|glulam|hout|holz|bois|madera|legno|\bGL ?\d\d", re.I),
    "concrete": re.compile(r"concrete|b[eé]ton|hormig|calcestruzzo|precast|\bC\d\d/\d\d", re.I),
}
_BRACE = re.compile(r"brac(e|ing)|diagona|strut|stringer|verband|schoor|strebe|contrevent", re.I)
_COLUMN = re.compile(r"column|kolom|st(ü|ue)tze|poteau|pilar", re.I)
_RAFTER = re.compile(r"rafter|riegel|sparren|spant|arbal", re.I)
_PROFILE = re.compile(
    r"(?<![A-Z])[A-Z]{1,5}[ -]?\d[\d.,]*(?:[-x×*/][\d.,]+)+"
    r"|\S*(?:IPE|HE[ABM]|UPE|IPN)\d+\S*|PIPE\S*",
    re.I,
)
_MARKS = ("assemblymark", "assembly/castunitmark", "assemblypos", "assemblynumber", "piecemark")
_MAX_TAG = 16  # Longer tags are the exporter's own identifiers.


@dataclass(frozen=True)
class Labels:
    """named: the table's profile that the file names. profile: its words for any other."""

    mark: str
    grid: str | None
    named: Section | None
    profile: str | None


def foreign_material(element: Any) -> str | None:
    """Return "timber" or "concrete" if the element's materials say so."""
    names = _materials(element)
    found = next((kind for kind, pattern in _FOREIGN.items() if pattern.search(names)), None)
    # "Stahlbeton" is concrete, while steel cased in concrete has two materials.
    others = [name for name in names.split("|") if found and not _FOREIGN[found].search(name)]
    return None if any(map(_STEEL.search, others)) else found


def is_steel(element: Any) -> bool:
    return bool(_STEEL.search(_materials(element)))


def read_labels(element: Any) -> Labels:
    parent = elements.get_aggregate(element)
    assembly = parent if parent and parent.is_a("IfcElementAssembly") else None
    values = (_properties(assembly) if assembly else {}) | _properties(element)
    tags = [item.Tag for item in (assembly, element) if item and len(item.Tag or "") <= _MAX_TAG]
    marks = [*map(values.get, _MARKS), *tags[:-1], values.get("mark"), *tags[-1:], element.Name]
    kind = elements.get_type(element)
    texts = [
        values.get("profile"),
        element.Description,
        element.Name,
        element.ObjectType,
        kind and kind.Name,
        *_profile_names(element),
    ]
    texts = [text for text in texts if text]
    spelt = next(filter(None, map(_PROFILE.search, texts)), None)
    return Labels(
        mark=next(filter(None, marks), element.GlobalId),
        grid=values.get("assembly/castunitpositioncode"),
        named=next(filter(None, map(find_profile, texts)), None),
        profile=re.sub(r"(?<=\d)[X×*]", "x", spelt.group()) if spelt else None,
    )


def role_of(element: Any, axis: np.ndarray, section: Section) -> Role:
    """Return a member's role from its slope; its class and name decide only steep diagonals."""
    pitch = np.degrees(np.arcsin(min(abs(axis[2]), 1.0)))
    words = (element.Name, element.ObjectType, getattr(element, "PredefinedType", None))
    text = " ".join(filter(None, words))
    if _BRACE.search(text):
        return "other"
    says_column = element.is_a("IfcColumn") or _COLUMN.search(text)
    if pitch >= (45 if says_column else 62 if section.is_i else 68):
        return "column"
    is_rafter = _RAFTER.search(text) or (element.is_a("IfcBeam") and section.is_i)
    return "beam" if pitch <= (50 if is_rafter else 36 if section.is_i else 23) else "other"


def _materials(element: Any) -> str:
    materials = filter(None, elements.get_materials(element))
    return "|".join(f"{m.Name} {getattr(m, 'Category', None) or ''}" for m in materials)


def _properties(element: Any) -> dict[str, str]:
    """Return the element's text properties, by their names in lower case without spaces."""
    values = {}
    for relation in element.IsDefinedBy:
        definition = getattr(relation, "RelatingPropertyDefinition", None)
        for item in getattr(definition, "HasProperties", None) or ():
            key = re.sub(r"[ _]", "", item.Name or "").lower()
            if key.endswith(("mark", "pos", "number", "profile", "positioncode")):
                value = getattr(getattr(item, "NominalValue", None), "wrappedValue", None)
                if isinstance(value, str) and value.strip():
                    values[key] = value.strip()
    return values


def _profile_names(element: Any) -> list[str]:
    material: Any = elements.get_material(element, should_skip_usage=True)
    profiles = [item.Profile for item in getattr(material, "MaterialProfiles", None) or ()]
    items = [item for shape in element.Representation.Representations for item in shape.Items]
    profiles += [item.SweptArea for item in items if item.is_a("IfcSweptAreaSolid")]
    return [profile.ProfileName for profile in profiles if profile]

"""An FMU's modelDescription.xml. Values are numbered as fmu.c.in expects them."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import kerode
from kerode._base.text import printable
from kerode.io.export.plan import Plan

_FIRST_LEVEL = 1  # Of an enumeration, as in Modelica.
_ABLE = (
    "canNotUseMemoryManagementFunctions",
    "canGetAndSetFMUstate",
    "canSerializeFMUstate",
    "providesDirectionalDerivative",
)


def model_description(plan: Plan, name: str, guid: str) -> bytes:
    root = Element(
        "fmiModelDescription",
        fmiVersion="2.0",
        modelName=name,
        guid=guid,
        description="A surrogate model. It reveals its runs' inputs and results.",
        generationTool=f"kerode {kerode.__version__}",
        variableNamingConvention="flat",
        numberOfEventIndicators="0",
    )
    for kind, more in {
        "ModelExchange": (),
        "CoSimulation": ("canHandleVariableCommunicationStepSize",),
    }.items():
        flags = dict.fromkeys(_ABLE + more, "true")
        interface = SubElement(root, kind, flags, modelIdentifier=name)
        SubElement(SubElement(interface, "SourceFiles"), "File", name=f"{name}.c")
    if plan.levels:
        _add_enumerations(SubElement(root, "TypeDefinitions"), plan)
    categories = SubElement(root, "LogCategories")
    for category in "logStatusWarning", "logStatusError":
        SubElement(categories, "Category", name=category)
    _add_variables(SubElement(root, "ModelVariables"), plan)

    # Without a list of dependencies, each output depends on every input.
    structure, first = SubElement(root, "ModelStructure"), len(plan.inputs) + 1
    for part in "Outputs", "InitialUnknowns":
        unknowns = SubElement(structure, part)
        for index in range(first, first + len(plan.outputs)):
            SubElement(unknowns, "Unknown", index=str(index))
    indent(root)
    return tostring(root, "UTF-8", xml_declaration=True)


def _add_enumerations(types: Element, plan: Plan) -> None:
    for j, levels in plan.levels.items():
        own = SubElement(types, "SimpleType", name=f"Levels{j}")
        items = SubElement(own, "Enumeration")
        for value, level in enumerate(_distinct(map(str, levels)), _FIRST_LEVEL):
            SubElement(items, "Item", name=level, value=str(value))


def _add_variables(variables: Element, plan: Plan) -> None:
    names = iter(_distinct([*plan.inputs, *plan.outputs, "in_range"]))

    def add(causality: str, kind: str, about: str, **attributes: object) -> None:
        variable = SubElement(
            variables,
            "ScalarVariable",
            name=next(names),
            valueReference=str(len(variables)),
            causality=causality,
            variability="continuous" if kind == "Real" else "discrete",
        )
        if about:
            variable.set("description", about)
        SubElement(variable, kind, {k: str(v) for k, v in attributes.items()})

    for j, ((low, high), start) in enumerate(
        zip(plan.ranges, plan.medians, strict=True)
    ):
        if j in plan.levels:
            level = int(start) + _FIRST_LEVEL
            add("input", "Enumeration", "", declaredType=f"Levels{j}", start=level)
        else:
            size = max(abs(low), abs(high)) or 1.0
            add("input", "Real", "", min=low, max=high, nominal=size, start=start)
    for place in plan.places():
        add("output", "Real", printable(place))
    add("local", "Boolean", "Whether the inputs are within the range of the runs")


def _distinct(names: Iterable[str]) -> list[str]:
    """FMI wants each name once, and without tabs or line breaks."""
    taken: dict[str, None] = {}
    for name in names:
        name = printable(re.sub(r"[\t\r\n]", " ", name))
        while not name or name in taken:
            name += "_"
        taken[name] = None
    return list(taken)

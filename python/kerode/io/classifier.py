"""A fitted classifier, to and from the manifest of docs/model-format.md."""

from dataclasses import replace

import numpy as np

from kerode.data.inputs import Levels
from kerode.estimators.classifier import KerODEClassifier
from kerode.io.archive import Entry, Reader, Writer
from kerode.io.estimator import read_parameters, read_table, write_table
from kerode.io.gates import read_gate, write_gate


def write_classifier(classifier: KerODEClassifier, out: Writer) -> Entry:
    classes = classifier.classes_.tolist()
    if not all(isinstance(label, str | int | float) for label in classes):
        raise TypeError(
            "Only classes that are text, booleans or numbers can be saved; got "
            f"{classes[0]!r}. Fit on their names."
        )
    gate = write_gate(classifier.gate_, out, "gate")
    return write_table(classifier, out) | {"classes": classes, "gate": gate}


def read_classifier(entry: Entry, source: Reader) -> KerODEClassifier:
    classifier, classes = (
        KerODEClassifier(**read_parameters(entry, source)),
        entry["classes"],
    )
    d = len(source.array(entry["data_min"], None))
    read_table(classifier, entry, source, d, 1)
    classifier.schema_ = replace(classifier.schema_, classes=Levels(tuple(classes)))
    classifier.classes_ = np.array(classes).reshape(len(classes))
    classifier.gate_ = read_gate(entry["gate"], source, d, len(classes))
    return classifier

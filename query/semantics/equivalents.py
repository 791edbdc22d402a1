"""The other ways in which a report may state a finding."""

from copy import deepcopy
from math import inf

from mercury.query.criteria import Finding, Range, Scale
from mercury.query.roles import get_concept_name, get_concept_names, has_role, is_exactly
from mercury.query.semantics.sides import set_attribute
from mercury.schema.attributes import ATTRIBUTES, GROUPS
from mercury.text.lexicon.concepts import Lexicon


def list_equivalents(lexicon: Lexicon, finding: Finding) -> list[Finding]:
    """`finding`, and the alternatives that a report may state in its place."""
    other = deepcopy(finding)
    if is_exactly(finding, "nonconvulsive"):
        other.concept = get_concept_name("seizure")
        set_attribute(other, "subclinical")
        return [finding, other]
    if is_exactly(finding, "nonconvulsive status") and finding.context in ("any", "recording"):
        other.concept, other.context = get_concept_name("status"), "recording"
        other.lacks, other.omit = ["clinical"], get_concept_names("convulsive status").copy()
        return [finding, other]
    if is_exactly(finding, "clinical seizure") and finding.context == "history":
        other.concept = get_concept_name("seizure")  # a history records no other kind
        return [other]
    if is_exactly(finding, "breakthrough") and finding.context == "recording":
        other.concept = get_concept_name("seizure")  # a recording does not call it that
        return [other]
    if is_exactly(finding, "psychogenic") and finding.context in ("any", "recording"):
        # A recording shows only that an event was nonepileptic; reports hedge on its cause.
        other.concept, other.context = get_concept_name("nonepileptic"), "recording"
        return [other] if finding.context == "recording" else [finding, other]
    if is_exactly(finding, "lesion") and "mri" in finding.attributes:
        attributes = [name for name in finding.attributes if name != "mri"]
        names = get_concept_names("imaging diagnosis")
        return [finding, *(Finding(name, [*attributes], context=finding.context) for name in names)]
    percent = other.measurements.pop("prevalence", None)
    if percent and not has_role(lexicon, finding, "seizure") and (scale := _build_scale(percent)):
        other.scales.append(scale)
        return [finding, other]
    return [finding]


def _build_scale(percent: Range) -> Scale | None:
    """The grades of prevalence whose defining range lies within `percent`, but for its bounds."""
    low = percent.at_least or percent.more_than or 0
    high = percent.at_most or percent.less_than or inf
    ranked = [ATTRIBUTES[name] for name in GROUPS["prevalence"] if ATTRIBUTES[name].rank]
    grades = [grade for grade in ranked if low <= grade.range[0] and grade.range[1] <= high]
    if not grades or len(grades) == len(ranked):
        return None
    lowest, highest = grades[0], grades[-1]
    return Scale(
        None if lowest is ranked[0] else lowest.id, None if highest is ranked[-1] else highest.id
    )

"""A run of tokens that the reader labelled."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Span:
    """A finding if `concept` is not None; otherwise a modifier, or a measure of the report."""

    first: int
    stop: int
    concept: str | None = None  # "" where only the lexicon can name it
    quantity: str | None = None
    flags: list[str] = field(default_factory=list)  # statuses, attributes and subtypes
    modifiers: list[Span] = field(default_factory=list)
    confidence: float = 0.0  # probability of the span, its kind and statuses; 0 for a lexicon match

    @property
    def is_predicted(self) -> bool:
        return self.confidence > 0

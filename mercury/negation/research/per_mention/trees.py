"""Staged decision trees over patterns: storage, prediction and printing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from mercury.arrays import Array
from mercury.negation.model_archive import SavedModel
from mercury.negation.research.per_mention.contexts import (
    Context,
    MentionTagger,
    extract_contexts,
    find_mentions,
)
from mercury.negation.research.per_mention.patterns import Pattern, match_patterns
from mercury.text.segmentation.layout import segment_texts
from mercury.text.tags import ABSENT, PRESENT


@dataclass(frozen=True)
class Node:
    negated: bool
    mentions: int  # of the training set
    split: tuple[Pattern, Node, Node] | None = None  # (pattern, if matched, if not matched)

    def collect_patterns(self) -> set[Pattern]:
        if self.split is None:
            return set()
        return {self.split[0]} | self.split[1].collect_patterns() | self.split[2].collect_patterns()

    def predict_negation(self, matched: set[Pattern]) -> tuple[bool, list[Pattern]]:
        """The verdict, and the patterns that matched on the way to it."""
        node, fired = self, []
        while node.split:
            pattern, yes, no = node.split
            node = yes if pattern in matched else no
            fired += [pattern] * (pattern in matched)
        return node.negated, fired

    def format_lines(self, indent: str) -> Iterator[str]:
        node, keyword = self, "if"
        while node.split:
            pattern, yes, node = node.split
            if yes.split:
                yield f"{indent}{keyword} {pattern}"
                yield from yes.format_lines(indent + "    ")
            else:
                yield f"{indent}{keyword} {pattern}  ->  {yes.format_verdict()}"
            keyword = "else if"
        yield f"{indent}{'else' if self.split else 'always'}  ->  {node.format_verdict()}"

    def format_verdict(self) -> str:
        return f"{'negated' if self.negated else 'not negated'} ({self.mentions})"


@dataclass(frozen=True)
class Stage:
    name: str
    trees: list[tuple[float, Node]]  # each with the weight of its vote

    def collect_patterns(self) -> list[Pattern]:
        return sorted(set().union(*(tree.collect_patterns() for _, tree in self.trees)))

    def predict_negation(self, contexts: Sequence[Context]) -> Iterator[list[Pattern] | None]:
        """Per context, the patterns that made it negated; None if it is not."""
        patterns = self.collect_patterns()
        for column in match_patterns(patterns, contexts).T:
            matched = {patterns[row] for row in column.nonzero()[0]}
            vote_total, reasons = 0.0, []
            for weight, tree in self.trees:
                negated, fired = tree.predict_negation(matched)
                vote_total += weight if negated else -weight
                reasons += fired * negated
            yield list(dict.fromkeys(reasons)) if vote_total > 0 else None


class PatternTagger(MentionTagger):
    """A mention is negated as soon as one stage says so."""

    def __init__(self, saved: SavedModel) -> None:
        super().__init__(saved)
        self.stages = msgspec.convert(saved.values["stages"], list[Stage])

    def explain_contexts(
        self, contexts: Sequence[Context]
    ) -> list[tuple[str, list[Pattern]] | None]:
        """Per context, the stage that negated it and the patterns that fired there."""
        reasons: list[tuple[str, list[Pattern]] | None] = [None] * len(contexts)
        for stage in reversed(self.stages):
            for row, fired in enumerate(stage.predict_negation(contexts)):
                if fired is not None:
                    reasons[row] = stage.name, fired
        return reasons

    def classify_contexts(self, contexts: Sequence[Context]) -> Array:
        return np.array(
            [ABSENT if reason else PRESENT for reason in self.explain_contexts(contexts)], np.uint8
        )

    def explain_text(self, text: str) -> Iterator[str]:
        """A line for each mention."""
        layout = segment_texts([text])
        spans = list(find_mentions(layout, self.lexicon))
        reasons = self.explain_contexts(extract_contexts(layout, spans, self.lexicon))
        for span, reason in zip(spans, reasons, strict=True):
            verdict = "not negated"
            if reason:
                stage_name, patterns = reason
                matched = "; ".join(map(str, patterns)) or "no pattern matched"
                verdict = f"negated ({stage_name}): {matched}"
            yield f"{layout.tokens.get_text(span.start, span.stop)}: {verdict}"

    def describe_stages(self) -> Iterator[str]:
        for stage in self.stages:
            yield f"{stage.name}: {len(stage.collect_patterns())} patterns"
            for number, (weight, tree) in enumerate(stage.trees, 1):
                if len(stage.trees) > 1:
                    yield f"  tree {number}, weight {weight:.2f}"
                yield from tree.format_lines("    ")


def save_stages(stages: Sequence[Stage]) -> SavedModel:
    return SavedModel({"stages": msgspec.to_builtins(stages)})

"""Grows trees with scikit-learn, and prunes them as C4.5 does (Quinlan 1993)."""

from collections.abc import Sequence
from typing import Any

from scipy.special import betaincinv
from sklearn.tree import DecisionTreeClassifier

from mercury.negation.research.per_mention.contexts import Instances
from mercury.negation.research.per_mention.patterns import Pattern, match_patterns
from mercury.negation.research.per_mention.trees import Node, Stage

_CONFIDENCE = 0.25  # C4.5's default, as is a leaf of at least two
_MAX_DEPTH = 100  # a saved tree is nested JSON


def create_tree(seed: int, depth: int = _MAX_DEPTH) -> Any:
    return DecisionTreeClassifier(
        criterion="entropy", max_depth=depth, min_samples_leaf=2, random_state=seed
    )


def fit_stage(name: str, patterns: Sequence[Pattern], instances: Instances, seed: int) -> Stage:
    if not patterns:
        return Stage(name, [(1.0, Node(False, len(instances.contexts)))])
    tree = create_tree(seed).fit(match_patterns(patterns, instances.contexts).T, instances.negated)
    return Stage(name, [(1.0, to_nodes(tree, patterns, prune=True))])


def to_nodes(fitted: Any, patterns: Sequence[Pattern], prune: bool) -> Node:
    tree = fitted.tree_

    def convert_node(node: int) -> tuple[Node, float]:
        """Return the converted subtree and its pessimistic error estimate."""
        size, class_proportions = int(tree.n_node_samples[node]), tree.value[node, 0]
        errors = size * (1 - class_proportions.max())
        leaf_errors = size * betaincinv(errors + 1, size - errors, 1 - _CONFIDENCE)
        leaf = Node(bool(fitted.classes_[class_proportions.argmax()]), size)
        if tree.children_left[node] < 0:
            return leaf, leaf_errors
        no, no_errors = convert_node(tree.children_left[node])
        yes, yes_errors = convert_node(tree.children_right[node])
        if prune and leaf_errors <= yes_errors + no_errors:
            return leaf, leaf_errors
        return Node(
            leaf.negated, size, (patterns[tree.feature[node]], yes, no)
        ), yes_errors + no_errors

    return convert_node(0)[0]

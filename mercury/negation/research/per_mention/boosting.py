"""AdaBoost over trees or stumps of LCS patterns (Rokach, 4.1.1)."""

from collections.abc import Sequence

from sklearn.ensemble import AdaBoostClassifier

from mercury.errors import MercuryError
from mercury.negation.model_archive import SavedModel
from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.examples import Example
from mercury.negation.research.per_mention.contexts import build_instances
from mercury.negation.research.per_mention.induction import create_tree, to_nodes
from mercury.negation.research.per_mention.learning import learn_two_class_patterns
from mercury.negation.research.per_mention.patterns import match_patterns
from mercury.negation.research.per_mention.trees import Stage, save_stages


def train_model(
    examples: Sequence[Example], config: TrainingConfig, rounds: int, stumps: bool
) -> SavedModel:
    instances = build_instances(examples, config)
    patterns = learn_two_class_patterns(instances, "lcs", config)
    base = create_tree(config.seed, depth=1) if stumps else create_tree(config.seed)
    boosted = AdaBoostClassifier(base, n_estimators=rounds, random_state=config.seed)
    try:
        boosted.fit(match_patterns(patterns, instances.contexts).T, instances.negated)
    except ValueError:
        raise MercuryError("no pattern does better than chance; label more mentions") from None
    # Not pruned, because each tree's weight was computed before pruning.
    trees = [
        (float(weight), to_nodes(tree, patterns, prune=False))
        for weight, tree in zip(boosted.estimator_weights_, boosted.estimators_, strict=False)
    ]
    return save_stages([Stage("boosted trees", trees)])

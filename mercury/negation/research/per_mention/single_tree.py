"""One tree over the patterns of both classes (Rokach, 3.5)."""

from collections.abc import Sequence

from mercury.negation.model_archive import SavedModel
from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.examples import Example
from mercury.negation.research.per_mention.contexts import build_instances
from mercury.negation.research.per_mention.induction import fit_stage
from mercury.negation.research.per_mention.learning import learn_two_class_patterns
from mercury.negation.research.per_mention.trees import save_stages


def train_model(examples: Sequence[Example], config: TrainingConfig, learner: str) -> SavedModel:
    instances = build_instances(examples, config)
    patterns = learn_two_class_patterns(instances, learner, config)
    return save_stages([fit_stage("tree", patterns, instances, config.seed)])

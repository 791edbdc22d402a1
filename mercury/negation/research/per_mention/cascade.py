"""The cascade of three trees (Rokach, 3.6). Each learns the negations that those before it miss."""

from collections.abc import Sequence

import numpy as np

from mercury.negation.model_archive import SavedModel
from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.examples import Example
from mercury.negation.research.per_mention.contexts import Instances, build_instances
from mercury.negation.research.per_mention.cue_words import learn_cue_words
from mercury.negation.research.per_mention.induction import fit_stage
from mercury.negation.research.per_mention.learning import (
    learn_negative_patterns,
    learn_positive_patterns,
    select_patterns,
)
from mercury.negation.research.per_mention.trees import Stage, save_stages

_ANCHORED, _NEGATIVE, _BOTH = "1. anchored", "2. negative", "3. negative and positive"


def train_model(examples: Sequence[Example], config: TrainingConfig, learner: str) -> SavedModel:
    return save_stages(learn_stages(build_instances(examples, config), learner, config))


def learn_stages(instances: Instances, learner: str, config: TrainingConfig) -> list[Stage]:
    stages, cues = [], learn_cue_words(instances)
    for name in (_ANCHORED, _NEGATIVE, _BOTH):
        candidates = learn_negative_patterns(instances, cues, learner, config)
        if name == _ANCHORED:
            candidates = {pattern for pattern in candidates if pattern.anchored}
        if name == _BOTH and instances.negated.any():
            candidates |= learn_positive_patterns(instances, learner, config)
        patterns = select_patterns(candidates, instances)
        config.progress(f"stage {name}: {len(patterns)} of {len(candidates)} patterns selected")
        stages.append(fit_stage(name, patterns, instances, config.seed))
        missed = np.array(
            [fired is None for fired in stages[-1].predict_negation(instances.contexts)]
        )
        instances = instances.select_rows(missed | ~instances.negated)
    return stages

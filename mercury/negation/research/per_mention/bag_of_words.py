"""One tree over the sentence's words, ignoring their positions (Rokach, 4.2.6)."""

from collections import Counter
from collections.abc import Sequence

from mercury.negation.model_archive import SavedModel
from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.examples import Example
from mercury.negation.research.per_mention.contexts import MAX_CONTEXT_WORDS, build_instances
from mercury.negation.research.per_mention.induction import fit_stage
from mercury.negation.research.per_mention.patterns import ANYWHERE, Pattern, Step
from mercury.negation.research.per_mention.trees import save_stages

_MAX_VOCABULARY_SIZE = 2000


def train_model(examples: Sequence[Example], config: TrainingConfig) -> SavedModel:
    instances = build_instances(examples, config)
    counts = Counter(word for c in instances.contexts for word in (*c.before, *c.after))
    patterns = [
        Pattern(ANYWHERE, (Step(0, MAX_CONTEXT_WORDS, w),))
        for w, _ in counts.most_common(_MAX_VOCABULARY_SIZE)
    ]
    return save_stages([fit_stage("bag of words", patterns, instances, config.seed)])

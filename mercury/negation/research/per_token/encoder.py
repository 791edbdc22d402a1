"""A frozen, pretrained text encoder such as BERT, as a source of word vectors in context."""

from functools import lru_cache

import numpy as np
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer, logging

from mercury.arrays import Array
from mercury.errors import MercuryError

_LAYER_FRACTION = 2 / 3  # the middle layers encode syntax best; later ones are skipped
_CACHE_SIZE = 4096  # sentences; every fold encodes the same ones


class Encoder:
    def __init__(self, name: str) -> None:
        logging.set_verbosity_error()  # the layers left out would be reported
        logging.disable_progress_bar()
        local = {"local_files_only": True, "trust_remote_code": False}
        try:
            config = AutoConfig.from_pretrained(name, **local)
            config.num_hidden_layers = max(round(config.num_hidden_layers * _LAYER_FRACTION), 1)
            self._tokenizer = AutoTokenizer.from_pretrained(name, add_prefix_space=True, **local)
            self._model = AutoModel.from_pretrained(
                name, config=config, dtype=torch.bfloat16, use_safetensors=True, **local
            ).eval()
        except OSError, ValueError:
            raise MercuryError(
                f"no encoder '{name}' on this computer; it must be a folder with safetensors"
                " weights, or a model that `hf download` has fetched"
            ) from None
        self.dimension = int(config.hidden_size)
        self._max_length = int(config.max_position_embeddings) - 2
        self.encode_words = lru_cache(_CACHE_SIZE)(self._encode_words)

    def _encode_words(self, words: tuple[str, ...]) -> Array:
        """Return [word, dimension]: each word's last subword, which carries its inflection."""
        encoding = self._tokenizer(
            list(words),
            is_split_into_words=True,
            truncation=True,
            max_length=self._max_length,
            return_tensors="pt",
        )
        with torch.no_grad():
            states = self._model(**encoding).last_hidden_state[0]
        last = {word: position for position, word in enumerate(encoding.word_ids())}
        return np.asarray(states[[last.get(word, 0) for word in range(len(words))]].half())


@lru_cache(maxsize=1)
def load_encoder(name: str) -> Encoder:
    return Encoder(name)

# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["gensim>=4.4"]
# ///
"""Trains word2vec with gensim, which has no build for Mercury's Python version.

Runs under `uv run --script` in its own environment, so it must not import Mercury.
Reads {"sentences", "dimension", "seed"} as JSON on stdin; writes {"words", "vectors"} as JSON
on stdout, most frequent word first, with unit-length vectors.
"""

import json
import sys
import zlib

from gensim.models import Word2Vec

MAX_VOCABULARY_SIZE = 12_000


def main() -> None:
    request = json.load(sys.stdin.buffer)
    sentences = request["sentences"]
    # One worker and a fixed hash function make the result depend on the seed alone.
    model = Word2Vec(
        sentences,
        vector_size=request["dimension"],
        window=3,
        min_count=3 if len(sentences) > 1000 else 1,
        max_final_vocab=MAX_VOCABULARY_SIZE,
        sg=1,
        epochs=10,
        workers=1,
        seed=request["seed"],
        hashfxn=lambda word: zlib.crc32(word.encode()),
    )
    vectors = model.wv.get_normed_vectors().tolist()
    json.dump({"words": model.wv.index_to_key, "vectors": vectors}, sys.stdout)


if __name__ == "__main__":
    main()

"""The derived forms of a free word that stemming does not join: "opacity" and "opacification"."""

from functools import lru_cache

from mercury.indexer.format.keys import make_term

# Endings that stand for one another. The shortest root allowed follows each family.
_FAMILIES = [
    (("osis", "oses", "otic"), 3),
    (("asis", "ases", "atic", "asia", "asized"), 4),
    (("esis", "etic"), 3),
    (("ysis", "ytic", "yzed"), 3),
    (("itis", "itic"), 4),
    (("ma", "mas", "matous", "mata", "matic"), 3),
    (("ule", "ules", "ular", "ularity", "ulated"), 3),
    (("ous", "osity"), 4),
    (("ity", "ities", "ification", "ified"), 4),
    (("ification", "ifications", "ified", "ific"), 4),
    (("ia", "ic", "iac"), 4),
    (("a", "ae", "al", "ic", "ar"), 4),
    (("us", "i", "al", "ic"), 5),
    (("um", "a", "al"), 5),
    (("y", "ic", "ical"), 6),
    (("ery", "ical", "ically"), 4),
    (("ax", "aces", "acic"), 4),
    (("ex", "ices", "ical"), 2),
    (("e", "al"), 4),
    (("eration", "erative"), 4),
    (("plasia", "plastic"), 2),
    (("phyte", "phytes", "phytic", "phytosis"), 3),
]
# These make a kind of the thing that the word names: a microhemorrhage is a hemorrhage.
_NARROWING_PREFIXES = "micro macro hemi dextro levo multi poly hemo hydro fibro".split()
_SHORTHAND = {"left": ("l", "lt"), "right": ("r", "rt")}


@lru_cache(maxsize=4096)
def list_word_terms(word: str) -> tuple[bytes, ...]:
    forms = {word, *_SHORTHAND.get(word, ())}
    for endings, shortest in _FAMILIES:
        for ending in endings:
            if word.endswith(ending) and len(root := word.removesuffix(ending)) >= shortest:
                forms.update(root + other for other in endings)
    if len(word) >= 6:
        forms.update([prefix + form for form in forms for prefix in _NARROWING_PREFIXES])
    return tuple(sorted({make_term(form) for form in forms}))

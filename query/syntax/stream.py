"""A list of lexemes that context rules inspect and edit."""

from collections.abc import Container, Iterator

from mercury.query.criteria import Finding
from mercury.query.lexing.lexemes import Kind, Lexeme, Question
from mercury.query.roles import get_category, get_concept_name, has_role
from mercury.text.lexicon.concepts import Lexicon

_BOUNDARY = Lexeme(Kind.STOP, "boundary", -1, -1)


class Stream:
    """Past either end, the neighbour of a lexeme is a STOP."""

    def __init__(self, lexemes: list[Lexeme], question: Question, lexicon: Lexicon) -> None:
        self.lexemes, self.question, self.lexicon = lexemes, question, lexicon
        self.ignored: list[str] = []

    def select(self, *kinds: Kind) -> Iterator[Lexeme]:
        """The lexemes of these kinds, which may be edited or removed during the iteration."""
        for lexeme in [lexeme for lexeme in self.lexemes if lexeme.kind in kinds]:
            if lexeme.kind in kinds and lexeme in self.lexemes:
                yield lexeme

    def list_following(self, lexeme: Lexeme) -> list[Lexeme]:
        return self.lexemes[self.lexemes.index(lexeme) + 1 :] if lexeme is not _BOUNDARY else []

    def list_preceding(self, lexeme: Lexeme) -> list[Lexeme]:
        """Nearest first."""
        return self.lexemes[: self.lexemes.index(lexeme)][::-1] if lexeme is not _BOUNDARY else []

    def get_next(self, lexeme: Lexeme, skipping: Container[Kind] = ()) -> Lexeme:
        return next((x for x in self.list_following(lexeme) if x.kind not in skipping), _BOUNDARY)

    def get_previous(self, lexeme: Lexeme, skipping: Container[Kind] = ()) -> Lexeme:
        return next((x for x in self.list_preceding(lexeme) if x.kind not in skipping), _BOUNDARY)

    def list_between(self, left: Lexeme, right: Lexeme) -> list[Lexeme]:
        return self.lexemes[self.lexemes.index(left) + 1 : self.lexemes.index(right)]

    def replace(self, lexeme: Lexeme, *replacements: Lexeme) -> None:
        index = self.lexemes.index(lexeme)
        self.lexemes[index : index + 1] = replacements

    def remove(self, *lexemes: Lexeme) -> None:
        self.lexemes[:] = [lexeme for lexeme in self.lexemes if lexeme not in lexemes]

    def get_words(self, lexeme: Lexeme) -> list[str]:
        return [w for w in self.question.words[lexeme.first : lexeme.stop] if w[0].isalnum()]

    def has_role(self, lexeme: Lexeme, role: str) -> bool:
        return lexeme.kind == Kind.CONCEPT and has_role(self.lexicon, lexeme.value, role)

    def build_concept(self, source: Lexeme, role: str) -> Lexeme:
        """A head that the words of `source` imply."""
        finding = Finding(get_concept_name(role))
        return source.derive_lexeme(
            Kind.CONCEPT, finding, category=get_category(self.lexicon, finding)
        )

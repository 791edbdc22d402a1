import spacy
from spacy.tokens import DocBin

import mercury.spacy_component  # noqa: F401 - an installed Mercury registers it by entry point


def test_concepts_sections_and_the_users_own_entities():
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DEVICE", "pattern": "gadget"}])
    nlp.add_pipe("mercury")
    [doc, empty] = nlp.pipe(
        ["HISTORY: She denies using a gadget.\nIMPRESSION: Left and right spikes.", ""]
    )
    [entity], [concept] = doc.ents, doc.spans["concepts"]
    assert (entity._.assertion, entity._.cue, entity._.section) == ("absent", "denies", "history")
    assert (concept.text, concept.label_, concept._.assertion) == ("spikes", "spike", "present")
    assert {"left", "right"} <= set(concept._.attributes)
    assert [span.label_ for span in doc.spans["sections"]] == ["history", "impression"]
    assert len(empty.spans["concepts"]) == 0
    [saved] = DocBin(docs=[doc], store_user_data=True).get_docs(nlp.vocab)
    assert saved.ents[0]._.assertion == "absent"

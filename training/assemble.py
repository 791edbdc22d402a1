"""Joins our standoff labels to the public text that they annotate, and writes training files.

    python -m training.assemble DATA OUT

DATA holds mtsamples/ and criteria/. Nothing in OUT may be committed.
"""

import json
import random
import re
import sys
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mercury.negation.research.markup import KINDS
from mercury.negation.rules import RuleTagger
from mercury.text.segmentation.layout import segment_texts
from mercury.text.serialization import describe_tag
from training.frames import FrameGenerator

Row = dict[str, Any]
EEG_TEST_NOTES = {"mt1162", "mt1167", "mt1927", "mt2474", "mt2475", "mt2477"}
PLAIN_SENTENCE_COUNT = 2500
GENERATED_COUNTS = {"report": 10_000, "question": 1500}
# Broader than the rules: a sentence is taken as plain only if nothing in it could be a cue.
POSSIBLE_CUE = re.compile(
    r"\b(?:no\w*|n't|without|den\w+|neg\w+|never|free|absen\w+|resol\w+|un\w+|off|quit|stop\w*|dis\w+ed|"
    r"pos\w+|prob\w+|likely|susp\w+|sugg\w+|conc\w+|quest\w+|rule\w*|eval\w+|may|might|[cw]ould|can\w*|"
    r"will|if|risks?|prev\w+|recom\w+|cons\w+|plan\w*|needed|p\.r\.n|fam\w+|\w+ther|sis\w+|son|wife|"
    r"husband|daughter|hist\w+|pri\w+|ago|past|last|post|19\d\d|20\d\d|had|to)\b|\?",
    re.IGNORECASE,
)
NEGATING = {"no", "not", "without", "except", "excluding", "other than", "absence", "free", "never"}


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def read_labelled_sentences(notes: dict[str, str]) -> Iterator[Row]:
    for row in read_rows(Path(__file__).with_name("mtsamples.jsonl")):
        runs = [({"start": start, "end": end}, kinds.split()) for start, end, kinds in row["tags"]]
        yield {
            "report_id": row["note"],
            "text": notes[row["note"]][row["start"] : row["end"]],
            "scopes": [
                span | describe_tag(sum(KINDS.get(k, 0) for k in kinds)) for span, kinds in runs
            ],
            "cues": [span for span, kinds in runs if "cue" in kinds],
        }


def sample_plain_sentences(notes: dict[str, str]) -> list[Row]:
    """Weak labels: sentences in which the rules find nothing."""
    layout = segment_texts(list(notes.values()))
    tags, names = RuleTagger().tag(layout), list(notes)
    rows = {}
    for first, stop in zip(layout.bounds[:-1], layout.bounds[1:], strict=True):
        text = layout.tokens.get_text(first, stop)
        if 4 < stop - first < 30 and not tags[first:stop].any() and not POSSIBLE_CUE.search(text):
            rows[text] = {
                "report_id": names[layout.tokens.text_index[first]],
                "text": text,
                "scopes": [],
            }
    return random.Random(0).sample(list(rows.values()), PLAIN_SENTENCE_COUNT)


def read_negated_criteria(archive: Path) -> Iterator[Row]:
    """The negated entities of Chia or the Leaf corpus, each within its line."""
    with tarfile.open(archive) as tar:
        files = {m.name: f.read().decode() for m in tar if (f := tar.extractfile(m))}
    for name in sorted(name for name in files if name.endswith(".ann")):
        text, annotations = files[name.removesuffix("ann") + "txt"], files[name]
        spans = {
            m[1]: m for m in re.finditer(r"(?m)^(T\d+)\t\S+ (\d+) (\d+)\t(.*?)\r?$", annotations)
        }
        events = dict(re.findall(r"(?m)^(E\d+)\t[\w-]+:(T\d+)", annotations))
        pairs = re.findall(r"Negation:(T\d+) Negates:(\w+)", annotations)
        pairs += [
            pair[::-1] for pair in re.findall(r"Has_negation Arg1:(\w+) Arg2:(\w+)", annotations)
        ]
        for cue, target in pairs:
            span = spans.get(events.get(target, target))
            if span and cue in spans and spans[cue][4].lower() in NEGATING:
                start, end = int(span[2]), int(span[3])
                line_start = text.rfind("\n", 0, start) + 1
                line = text[line_start:].partition("\n")[0].rstrip()
                if text[start:end] == span[4] and end - line_start <= len(line) < 250:
                    offsets = {"start": start - line_start, "end": end - line_start}
                    yield {"text": line, **offsets, "negated": True, "question": True}


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")


def read_training_notes(data_directory: Path) -> dict[str, str]:
    """The MTSamples notes by id, less those that Mercury is scored on."""
    test_report_ids = {
        row["report_id"] for row in read_rows(data_directory / "mtsamples/mentions.jsonl")
    }
    return {
        row["report_id"]: row["text"]
        for row in read_rows(data_directory / "mtsamples/notes.jsonl")
        if row["report_id"] not in test_report_ids | EEG_TEST_NOTES
    }


def main(data_directory: Path, output_directory: Path) -> None:
    notes = read_training_notes(data_directory)
    archives = sorted(data_directory.glob("criteria/*.tar.gz"))
    labelled = output_directory / "labelled"
    labelled.mkdir(parents=True, exist_ok=True)
    frames = FrameGenerator(notes.values(), seed=0)
    for start_symbol, count in GENERATED_COUNTS.items():
        (labelled / f"{start_symbol}-frames.txt").write_text(
            "\n".join(frames.generate_lines(start_symbol, count)), "utf-8"
        )
    write_rows(output_directory / "notes.jsonl", ({"text": text} for text in notes.values()))
    write_rows(
        labelled / "sentences.jsonl",
        [*read_labelled_sentences(notes), *sample_plain_sentences(notes)],
    )
    write_rows(
        labelled / "criteria.jsonl", (row for a in archives for row in read_negated_criteria(a))
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

"""Sentences that repeat across an archive, and marking them as a site's template text.

The index stores only the digest of a marked sentence, so no report text outlives its reports.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched
from pathlib import Path

import numpy as np

from mercury.errors import MercuryError
from mercury.indexer.format import bitmaps
from mercury.indexer.format.annotations import restore_annotations
from mercury.indexer.format.documents import Document
from mercury.indexer.format.manifest import read_manifest
from mercury.indexer.reader.snapshot import Snapshot
from mercury.indexer.writer import commit
from mercury.indexer.writer.analyzers import keep_analyzer
from mercury.indexer.writer.annotate import iter_sentences
from mercury.indexer.writer.builder import Resources
from mercury.indexer.writer.job_context import open_for_update, run_job
from mercury.indexer.writer.summary import Summary
from mercury.indexer.writer.transaction import IndexTransaction, start_transaction
from mercury.text import tags
from mercury.text.lexicon import concepts as types

MAX_SCANNED_REPORTS = 10_000
_BATCH_REPORTS = 256
_FINDING_TYPES = (types.ACTIVITY, types.EVENT, types.PROBLEM)


@dataclass
class RepeatedSentence:
    id: str  # the argument of `mark_templates`
    text: str | None  # None for a marked sentence that no scanned report has
    reports: int = 0
    patients: int = 0
    concepts: list[str] = field(default_factory=list)  # the findings that it asserts or hedges
    marked: bool = False


@dataclass
class TemplateList:
    sentences: list[RepeatedSentence]  # the most frequent first
    scanned_reports: int  # the counts refer to these: an evenly spaced sample of a large index
    total_reports: int


def list_templates(snapshot: Snapshot, min_patients: int = 3) -> TemplateList:
    """The marked sentences, and those that give a finding in `min_patients` patients or more."""
    marked = {
        digest: RepeatedSentence(digest, None, marked=True)
        for digest in snapshot.config.template_digests
    }
    sentences, scanned_count = dict(marked), 0
    last_seen: dict[str, Document] = {}
    for documents in batched(_sample_documents(snapshot), _BATCH_REPORTS, strict=False):
        scanned_count += len(documents)
        for document, digest, text, concepts in _iter_sentence_findings(documents, snapshot):
            if concepts or digest in marked:
                sentence = sentences.setdefault(digest, RepeatedSentence(digest, None))
                previous, last_seen[digest] = last_seen.get(digest), document
                sentence.text = sentence.text or " ".join(text.split())
                sentence.reports += previous is not document
                sentence.patients += not previous or previous.patient_id != document.patient_id
                sentence.concepts = sorted({*sentence.concepts, *concepts})
    listed = [each for each in sentences.values() if each.marked or each.patients >= min_patients]
    listed.sort(key=lambda each: (-each.reports, each.id))
    return TemplateList(listed, scanned_count, snapshot.reports)


def _sample_documents(snapshot: Snapshot) -> Iterator[Document]:
    step = max(1, -(-snapshot.reports // MAX_SCANNED_REPORTS))
    for segment in snapshot.segments:
        yield from segment.iter_documents(bitmaps.list_members(segment.live)[::step].tolist())


def _iter_sentence_findings(
    documents: Sequence[Document], snapshot: Snapshot
) -> Iterator[tuple[Document, str, str, set[str]]]:
    lexicon = snapshot.lexicon
    annotations = restore_annotations(documents, lexicon, snapshot.config.schema)
    tokens, mentions = annotations.batch.tokens, annotations.mentions
    mentions = mentions[
        np.isin(mentions.tag, [tags.PRESENT, tags.POSSIBLE])
        & np.isin(lexicon.types[mentions.concept], _FINDING_TYPES)
    ]
    positions = (tokens.text_index[mentions.first] << 32) + tokens.start[mentions.first]
    for text_index, start, end, digest in iter_sentences(tokens.texts):
        first, stop = positions.searchsorted([(text_index << 32) + start, (text_index << 32) + end])
        concepts = {lexicon.concepts[number].name for number in mentions.concept[first:stop]}
        yield documents[text_index], digest, tokens.texts[text_index][start:end], concepts


def mark_templates(
    directory: Path, mark: Iterable[str], unmark: Iterable[str], resources: Resources
) -> Summary:
    """Change the marked sentences by id, and annotate the reports that have them again."""
    read_manifest(directory)
    summary, added, removed = Summary(), set(mark), set(unmark)
    with run_job(directory, summary) as store:
        base = open_for_update(store, resources, summary)
        marked = set(base.config.template_digests)
        if unknown := sorted(removed - marked):
            raise MercuryError(f"sentence {unknown[0]} is not marked; see: mercury templates")
        digests = marked - removed | added
        with start_transaction(store, base) as transaction:
            seen = _spool_reports_with(digests ^ marked, transaction, resources)
            if unknown := sorted(added - marked - seen):
                raise MercuryError(f"no report has sentence {unknown[0]}; see: mercury templates")
            if digests != marked:
                summary.reannotated = max(summary.reannotated, transaction.spool.size)
                config = replace(base.config, template_digests=tuple(sorted(digests)))
                segments = transaction.write_segments(config, resources)
                provenance = replace(keep_analyzer(base), config=config)
                state = commit.FeedState.read(directory, base.manifest)
                manifest = commit.create_manifest(store, provenance, segments, state, base.manifest)
                commit.publish_manifest(store, manifest, base.manifest)
                summary.published = True
        del base, transaction  # Windows cannot delete a file that is still mapped
    return summary


def _spool_reports_with(
    digests: set[str], transaction: IndexTransaction, resources: Resources
) -> set[str]:
    """Queue the reports that have any of these sentences for annotation; return those found."""
    assert transaction.base
    seen, scanned_count = set(), 0
    for segment in transaction.base.segments if digests else ():
        for reports in batched(
            bitmaps.list_members(segment.live).tolist(), _BATCH_REPORTS, strict=False
        ):
            resources.progress("Reading", scanned_count, transaction.base.reports)
            scanned_count += len(reports)
            documents = list(segment.iter_documents(reports))
            sentences = iter_sentences([document.text for document in documents])
            matches = [sentence for sentence in sentences if sentence.digest in digests]
            seen |= {sentence.digest for sentence in matches}
            changed = [documents[index] for index in {each.text_index for each in matches}]
            transaction.drop_reports([document.report_id for document in changed])
            transaction.spool.add_documents(each.replace_annotation(None) for each in changed)
    return seen

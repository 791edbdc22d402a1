import io
import time

import docx
import pypdf
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from mercury.indexer.sources.documents import docx_text, extraction, pdf_text

TEXT_STREAM = b"BT /F1 12 Tf 20 700 Td (IMPRESSION: Normal.) Tj 0 -14 Td (No spikes.) Tj ET"
IMAGE_STREAM = b"q 600 0 0 700 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID \xff EI Q"


def build_pdf(*contents, password=None):
    writer = pypdf.PdfWriter()
    names = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(name) for key, name in names.items()})
    for content in contents:
        page, stream = writer.add_blank_page(612, 792), DecodedStreamObject()
        page["/Resources"][NameObject("/Font")] = DictionaryObject({NameObject("/F1"): font})
        stream.set_data(content)
        page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    writer.write(file := io.BytesIO())
    return file.getvalue()


def build_docx(runs=""):
    document = docx.Document()
    document.add_paragraph("IMPRESSION:")
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Seizures:", "none"
    document.element.body.insert(2, parse_xml(f"<w:p {nsdecls('w')}>{runs}</w:p>"))
    document.save(file := io.BytesIO())
    return file.getvalue()


def test_a_text_pdf(write_file, read_paths):
    assert (
        read_paths(write_file("a.pdf", build_pdf(TEXT_STREAM, b""))).only_report.text
        == "IMPRESSION: Normal.\nNo spikes."
    )


def test_a_docx_reads_as_with_its_changes_accepted(write_file, read_paths):
    runs = (
        "<w:del><w:r><w:delText>Many</w:delText></w:r></w:del>"
        "<w:ins><w:r><w:t>No</w:t><w:br/></w:r></w:ins>"
        "<w:r><w:rPr><w:vanish/></w:rPr><w:t>type here</w:t></w:r>"
        "<w:sdt><w:sdtContent><w:r><w:t>spikes.</w:t></w:r></w:sdtContent></w:sdt>"
    )
    text = read_paths(write_file("a.docx", build_docx(runs))).only_report.text
    assert text == "IMPRESSION:\nSeizures:\tnone\nNo\nspikes."


def test_an_rtf(write_file, read_paths):
    source = rb"{\rtf1\ansi{\fonttbl{\f0 Arial;}}20 \'b5V \u8805?\par Spikes:\cell none\cell\row}"
    assert read_paths(write_file("a.rtf", source)).only_report.text == "20 µV ≥\nSpikes:\tnone"


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.pdf", build_pdf(TEXT_STREAM, IMAGE_STREAM), "page 2 is a scanned image"),
        ("a.pdf", build_pdf(IMAGE_STREAM + b" " + TEXT_STREAM), "hardly any text"),
        ("a.pdf", build_pdf(TEXT_STREAM, password="x"), "password-protected"),
        ("a.pdf", b"secret", "damaged"),
        ("a.docx", b"secret", "damaged"),
        ("a.parquet", b"secret", "damaged"),
        ("a.rtf", rb"{\rtf1{\field{\*\fldinst FORMCHECKBOX}} secret}", "no stored state"),
        ("a.rtf", rb"{\rtf1 secret", "is truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_give_the_reason_and_no_text(
    write_file, read_paths, caplog, name, content, reason
):
    actual = read_paths(write_file(name, content).parent).only_reason
    assert reason in actual
    assert "secret" not in actual + caplog.text


@pytest.mark.parametrize(
    ("module", "limit", "name", "reason"),
    [
        (extraction, "MAX_DOCUMENT_BYTES", "a.pdf", "over 1 bytes"),
        (pdf_text, "MAX_PAGES", "a.pdf", "over 1 pages"),
        (pdf_text, "MAX_CONTENT_BYTES", "a.pdf", "pages unpack to over"),
        (docx_text, "MAX_UNPACKED_BYTES", "a.docx", "unpacks to over"),
    ],
)
def test_limits(write_file, read_paths, monkeypatch, module, limit, name, reason):
    monkeypatch.setattr(module, limit, 1)
    content = build_pdf(TEXT_STREAM, TEXT_STREAM) if name == "a.pdf" else build_docx()
    assert reason in read_paths(write_file(name, content).parent).only_reason


@pytest.mark.parametrize(
    ("name", "start", "filler", "end"),
    [
        ("a.txt", "", "_", ""),
        ("a.txt", "", " ", ""),
        ("a.csv", "id,mrn,text\n1,2,", "QUJD", ""),
        ("a.html", "", "<b>a", ""),
        ("a.rtf", r"{\rtf1{\pict ", "0f", "}"),
        ("a.rtf", r"{\rtf1 ", r"{\field{\*\fldinst{PAGE}}}", ""),
        ("a.hl7", "MSH|^~\\&|||||||ORU\rPID|||p\rOBR|||r\rOBX||TX|||", "\\X00", "\\ "),
    ],
)
def test_repetitive_input_is_read_quickly(write_file, read_paths, name, start, filler, end):
    path = write_file(name, start + filler * (400_000 // len(filler)) + end + "Normal.}")
    started = time.process_time()
    result_set = read_paths(path)
    assert time.process_time() - started < 3
    assert len(result_set.reports + result_set.reasons) == 1

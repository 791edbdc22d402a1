"""Request parsing, pagination and downloads, shared by the pages and the API."""

import io
from dataclasses import dataclass
from typing import Annotated

import msgspec
import msgspec.inspect
from flask import request, send_file
from msgspec import Meta, Struct
from werkzeug.wrappers import Response

from mercury.errors import MercuryError
from mercury.web.security.form_tokens import CONTEXT_FIELDS
from mercury.web.services.exports import Download
from mercury.web.storage.queues import MAX_SAMPLE_SIZE, MAX_SEED, SampleName

Offset = Annotated[int, Meta(ge=0, le=10**9)]
PageNumber = Annotated[int, Meta(ge=1, le=10**7)]
QUEUE_CONVERTER = "<any(cohort, members, 'non-members', adjudication):queue>"


class SampleRequest(Struct, forbid_unknown_fields=True):
    of: SampleName
    size: Annotated[int, Meta(ge=1, le=MAX_SAMPLE_SIZE)]
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)] = 1


class _PageRequest(Struct):
    page: PageNumber = 1


@dataclass
class Page:
    number: int
    size: int

    @classmethod
    def from_request(cls, size: int) -> Page:
        return cls(parse_form(_PageRequest).page, size)

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size


def parse_form[Model](model: type[Model]) -> Model:
    """Validate the form of a POST, or the query string of a GET, as `model`."""
    source = request.form if request.method == "POST" else request.args
    fields = {name: value for name, value in source.items() if name not in CONTEXT_FIELDS}
    try:
        return msgspec.convert(fields, model, strict=False)
    except msgspec.ValidationError as error:
        raise MercuryError(_describe_invalid_field(model, str(error))) from None


def _describe_invalid_field(model: type, validation_message: str) -> str:
    """Name the field of `model` that `validation_message` quotes, and the values that it takes."""
    info = msgspec.inspect.type_info(model)
    for field in info.fields if isinstance(info, msgspec.inspect.StructType) else ():
        if f"`$.{field.name}`" in validation_message or f"`{field.name}`" in validation_message:
            match getattr(field.type, "types", [field.type])[0]:
                case msgspec.inspect.IntType(ge=int(lowest), le=int(highest)):
                    return f"give '{field.name}' as a whole number from {lowest:,} to {highest:,}"
                case msgspec.inspect.LiteralType(values=values):
                    return f"give '{field.name}' as one of: {', '.join(map(str, values))}"
            return f"'{field.name}' is missing or not valid; load the page again"
    return "the request has a field that this address does not take; load the page again"


def parse_json_body[Model](model: type[Model]) -> Model:
    try:
        return msgspec.json.decode(request.get_data() or b"{}", type=model)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise MercuryError(f"the body is not the JSON that this address takes: {error}") from None


def send_download(download: Download) -> Response:
    size = download.file.seek(0, io.SEEK_END)
    download.file.seek(0)
    response = send_file(
        download.file, as_attachment=True, download_name=download.name, conditional=False
    )
    response.content_length = size
    return response

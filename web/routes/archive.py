"""Pages about the whole archive: its overview, named definitions and template sentences."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from mercury.errors import MercuryError
from mercury.web.context import get_service
from mercury.web.routes.http import Page
from mercury.web.services import index_settings
from mercury.web.services.overview import get_overview

routes = Blueprint("archive", __name__)
SENTENCES_PER_PAGE = 50


@routes.get("/archive")
def show_overview() -> str:
    get_service().record_event("overview")
    return render_template("overview.html", charts=get_overview(get_service().index))


@routes.get("/definitions")
def list_definitions() -> str:
    definitions = index_settings.list_definitions(get_service())
    return render_template("definitions.html", definitions=definitions)


@routes.post("/searches/<search_id>/definition")
def save_definition(search_id: str) -> ResponseReturnValue:
    criteria = get_service().load_search(search_id).criteria
    index_settings.save_definition(get_service(), request.form.get("name", ""), criteria)
    return redirect(url_for(".list_definitions"), 303)


@routes.post("/definitions/delete")
def delete_definition() -> ResponseReturnValue:
    index_settings.delete_definition(get_service(), request.form.get("name", ""))
    return redirect(url_for(".list_definitions"), 303)


@routes.get("/templates")
def list_templates() -> str:
    template_list, page = (
        get_service().index.list_templates(),
        Page.from_request(SENTENCES_PER_PAGE),
    )
    sentences = sorted(template_list.sentences, key=lambda sentence: not sentence.marked)
    get_service().record_event("templates", page=page.number)
    return render_template(
        "templates.html",
        template_list=template_list,
        sentences=sentences[page.offset : page.offset + page.size],
        page=page,
    )


@routes.post("/templates")
def mark_templates() -> ResponseReturnValue:
    """Compare with the marks that the page showed, so that another user's changes stay."""
    checked_ids, shown_ids = (set(request.form.getlist(name)) for name in ("marked", "was_marked"))
    if checked_ids == shown_ids:
        raise MercuryError("nothing was changed; tick the sentences that are template text")
    index_settings.mark_templates(
        get_service(), sorted(checked_ids - shown_ids), sorted(shown_ids - checked_ids)
    )
    return redirect(url_for(".list_templates"), 303)

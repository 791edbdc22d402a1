"""Signing in and out."""

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from mercury.errors import MercuryError
from mercury.web.context import get_service, get_state
from mercury.web.security import access, form_tokens
from mercury.web.storage import audit

routes = Blueprint("sign_in", __name__)


def _get_redirect_target() -> str:
    return form_tokens.get_local_url(request.args.get("next", ""))


def _render_sign_in(error: str | None = None) -> str:
    return render_template(
        "sign_in.html",
        error=error,
        uses_proxy=bool(get_state().settings.proxy),
        proxy_user=access.get_proxy_user(),
        # Set when this tab locked while another tab kept the session alive.
        active_session=access.get_current_session(touch=False),
        destination=_get_redirect_target(),
    )


@routes.get("/sign-in")
def show_form() -> str:
    return _render_sign_in()


@routes.post("/sign-in")
def sign_in() -> ResponseReturnValue:
    state = get_state()
    try:
        user = _authenticate_user()
    except MercuryError as error:
        return _render_sign_in(str(error)), 403
    audit.record_event(state.database, user, "sign in", address=request.remote_addr)
    state.sessions.delete_session(request.cookies.get(access.get_cookie_name(), ""))
    response = redirect(_get_redirect_target(), 303)
    response.set_cookie(
        access.get_cookie_name(),
        state.sessions.create_session(user, form_tokens.create_form_token(user)).id,
        secure=bool(state.settings.public_url),
        httponly=True,
        samesite="Lax",
    )
    return response


def _authenticate_user() -> str:
    if get_state().settings.proxy:
        if user := access.get_proxy_user():
            return user
        raise MercuryError("single sign-on did not say who you are")
    if not access.verify_token(request.form.get("token", "").strip()):
        raise MercuryError(
            "that is not this server's token; it was printed when the server started"
        )
    return access.validate_user_name(request.form.get("name", ""))


@routes.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    get_state().sessions.delete_session(g.session.id)
    get_service().record_event("sign out")
    return redirect(url_for(".show_form"), 303)


@routes.post("/still-here")
def refresh_session() -> ResponseReturnValue:
    """Reset the idle timeout while the user reads a page without navigating."""
    return "", 204


@routes.post("/drafts")
def save_draft() -> ResponseReturnValue:
    """Keep a form's unsent input while the page is locked."""
    form_tokens.save_submitted_form(None)
    return "", 204

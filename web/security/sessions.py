"""Server-side, in-memory sessions, so that sign-out and idle timeout revoke access."""

import secrets
import threading
import time
from dataclasses import dataclass, field


@dataclass
class Session:
    user: str
    csrf: str
    id: str = field(default_factory=secrets.token_urlsafe)
    last_seen: float = field(default_factory=time.monotonic)


class SessionStore:
    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._sessions: dict[str, Session] = {}
        self._lock = threading.Lock()

    def create_session(self, user: str, csrf: str) -> Session:
        session = Session(user, csrf)
        with self._lock:
            self._sessions = {
                key: existing
                for key, existing in self._sessions.items()
                if self._is_active(existing)
            }
            self._sessions[session.id] = session
        return session

    def find_session(self, session_id: str, touch: bool = True) -> Session | None:
        with self._lock:
            session = self._sessions.get(session_id)
            if session is None or not self._is_active(session):
                return None
            if touch:
                session.last_seen = time.monotonic()
            return session

    def delete_session(self, session_id: str) -> None:
        with self._lock:
            self._sessions.pop(session_id, None)

    def _is_active(self, session: Session) -> bool:
        return time.monotonic() - session.last_seen < self._idle_seconds

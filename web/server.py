"""The application under waitress."""

import errno
import logging
import socket
import sys
import threading

from waitress.server import create_server

from mercury.errors import MercuryError
from mercury.web.app import create_app, create_application_state
from mercury.web.settings import MAX_REQUEST_BYTES, Settings, parse_ip_address

# Leaves threads for searches during a long export; more would only contend for the GIL.
_THREADS = 4


class PortInUseError(MercuryError):
    pass


class Server:
    """Binds its socket on construction, and serves requests in `run`."""

    def __init__(self, settings: Settings) -> None:
        self.state = create_application_state(settings)
        listener = _create_listener(settings)
        host, self.port = listener.getsockname()[:2]
        local_url = f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"
        self.url = (settings.public_url or local_url).rstrip("/")
        # Queued requests are normal; do not log a warning for each.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._waitress = create_server(
            create_app(self.state),
            sockets=[listener],
            threads=_THREADS,
            ident="Mercury",
            connection_limit=400,  # each browser opens several
            asyncore_use_poll=True,
            # Up to twice the limit, the application returns its own, more helpful 413 response.
            max_request_body_size=2 * MAX_REQUEST_BYTES,
            # Beyond these, waitress would spool bodies to the system's temporary folder.
            inbuf_overflow=sys.maxsize,
            outbuf_overflow=sys.maxsize,
        )
        self.state.index.get_current().search("seizure", 0)  # warm up: load the tagger

    def run(self) -> None:
        """Serve until interrupted."""
        stop = threading.Event()
        threading.Thread(target=self.state.index.poll_for_updates, args=[stop], daemon=True).start()
        try:
            self._waitress.run()
        finally:
            stop.set()
            self.state.database.close()


def _create_listener(settings: Settings) -> socket.socket:
    address = parse_ip_address(settings.host)
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        return socket.create_server((str(address), settings.port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise PortInUseError(
                f"port {settings.port} is in use; choose another with --port, or 0 for any"
            ) from None
        raise MercuryError(
            f"cannot listen on {address}, port {settings.port}; check --host and --port"
        ) from None

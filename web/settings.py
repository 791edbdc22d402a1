"""Server settings. Configurations that would expose patient records are rejected."""

import ipaddress
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from mercury.errors import MercuryError

MAX_REQUEST_BYTES = 16 * 2**20  # fits a starting population of a million ids
Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def parse_ip_address(text: str) -> Address:
    try:
        return ipaddress.ip_address("127.0.0.1" if text == "localhost" else text)
    except ValueError:
        raise MercuryError(f"'{text}' is not an IP address; give one such as 127.0.0.1") from None


def resolve_work_path(index: Path, explicit_path: Path | None) -> Path:
    return (explicit_path or index / "work.sqlite").expanduser().absolute()


@dataclass(frozen=True)
class Settings:
    index: Path
    work: Path | None = None
    host: str = "127.0.0.1"
    port: int = 8000
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)
    idle_seconds: float = 15 * 60
    public_url: str | None = None
    proxy: str | None = None  # the address of the single-sign-on proxy
    user_header: str = "X-Remote-User"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[!-~]+", self.token):
            raise MercuryError("MERCURY_TOKEN must be printable ASCII without spaces")
        # waitress drops headers with underscores, which WSGI cannot distinguish from hyphens.
        if not re.fullmatch(r"[A-Za-z0-9-]+", self.user_header):
            raise MercuryError("--user-header takes letters, digits and hyphens only")
        if self.public_url and not re.fullmatch(
            r"https://[A-Za-z0-9][A-Za-z0-9.-]*(:\d{1,5})?/?", self.public_url
        ):
            raise MercuryError("--public-url must be like https://mercury.example.org, no path")
        if self.proxy and parse_ip_address(self.proxy) and not self.public_url:
            raise MercuryError("--proxy needs --public-url, the https address that users open")
        if not parse_ip_address(self.host).is_loopback and not self.proxy:
            raise MercuryError(
                f"refusing to serve patient records on {self.host} without access control;"
                " put a TLS proxy with sign-on in front, and give --proxy and --public-url"
            )

    @property
    def allowed_hosts(self) -> set[str]:
        """The accepted values of the Host header; any other may be DNS rebinding."""
        public_host = urlsplit(self.public_url or "").hostname
        bind_address = parse_ip_address(self.host)
        names = (
            "localhost",
            "127.0.0.1",
            "::1",
            public_host,
            not bind_address.is_unspecified and str(bind_address),
        )
        return {name for name in names if name}

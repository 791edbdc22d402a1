"""`mercury serve` as a real process, alone and behind nginx."""

import base64
import http.cookiejar
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

import pytest

import mercury
from tests.web.clients import QUESTION, RECORDS, TOKEN

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc or a terminal")


def wait_until(condition):
    deadline = time.monotonic() + 15
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_it_prints_a_token_and_nothing_about_requests(start_server, index_directory, command):
    server = start_server(MERCURY_TOKEN="")
    token = server.process.stdout.readline().removeprefix("Token: ").strip()
    assert server.url.startswith("http://127.0.0.1:") and len(token) == 32
    assert server.process.stdout.readline() == f"Open {server.url}/sign-in#{token}\n"
    assert server.call("/api/search", {"question": QUESTION}, token)["counts"]["match"] == 4
    port = server.url.rpartition(":")[2]
    assert "is in use" in command("serve", "--index", index_directory, "--port", port)[2]
    assert len(server.stop().splitlines()) == 1 and server.process.returncode == 0


def test_work_survives_a_kill(start_server, index_directory):
    server = start_server()
    cohort = (
        "/api/cohorts/" + server.call("/api/cohorts", {"question": QUESTION, "name": "A"})["id"]
    )
    server.call(f"{cohort}/decisions", {"patient_id": "MRN-1", "decision": "include"})
    server.process.kill()
    assert TOKEN not in server.stop()
    (index_directory / "work.sqlite-scratch-left").mkdir()
    assert start_server().call(cohort)["findings"]["decisions"]["include"] == 1
    assert [path.name for path in index_directory.glob("work*")] == ["work.sqlite"]


@on_linux
def test_idle_server_releases_the_old_index_and_spools_nothing(
    start_server, index_directory, tmp_path
):
    spool = tmp_path / "system-temporary"
    spool.mkdir()
    server = start_server(TMPDIR=str(spool))
    untouched = spool.stat().st_mtime_ns
    population = [f"MRN-{n}" for n in range(200_000)]  # megabytes, in both directions
    response = server.call("/api/search", {"question": QUESTION, "population": population})
    assert response["counts"]["match"] == 4
    server.open("/api/export", {"question": QUESTION}).close()
    # Even to look for its temporary folder, Python makes a file there.
    assert spool.stat().st_mtime_ns == untouched

    old, maps = (
        next(index_directory.glob("segment-*")).name,
        Path(f"/proc/{server.process.pid}/maps"),
    )
    assert old in maps.read_text()
    mercury.build_index(RECORDS[:2], index_directory, rebuild=True, force=True)
    wait_until(lambda: old not in maps.read_text())
    assert server.call("/api/search", {"question": QUESTION})["counts"]["match"] == 2


def test_a_damaged_manifest_does_not_stop_the_service(api, index_directory, caplog):
    (index_directory / "manifest.json").write_text("{")
    assert [api.get("/index").json["patients"] for _ in range(2)] == [30, 30]
    assert caplog.text.count("still serving") == 1


@on_linux
def test_the_demo_goes_on_to_serve_on_a_terminal(tmp_path):
    primary_fd, secondary_fd = os.openpty()
    environment = os.environ | {"TMPDIR": str(tmp_path), "MERCURY_TOKEN": ""}
    demo = subprocess.Popen(
        [sys.executable, "-m", "mercury", "demo"],
        stdin=secondary_fd,
        stdout=secondary_fd,
        env=environment,
    )
    os.close(secondary_fd)
    with os.fdopen(primary_fd) as terminal:
        try:
            assert any("/sign-in#" in line for line in terminal)
        finally:
            demo.terminate()
            assert demo.wait(20) == 0
    assert not list(tmp_path.glob("mercury-demo-*"))


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def nginx(tmp_path):
    """The manual's server block, with this test's ports and files; gives both ports."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not (program and shutil.which("openssl")):
        pytest.skip("nginx or openssl is not installed")
    proxy_port, server_port = find_free_port(), find_free_port()
    openssl_command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
        " -addext subjectAltName=DNS:localhost -keyout key.pem -out certificate.pem"
    )
    subprocess.run(openssl_command.split(), cwd=tmp_path, check=True, capture_output=True)
    hashed = subprocess.check_output(["openssl", "passwd", "-6", "password"], text=True)
    (tmp_path / "users").write_text(f"first:{hashed}second:{hashed}")
    manual = (Path(__file__).parents[2] / "docs/deployment.md").read_text("utf-8")
    block = re.search(r"```nginx\n(.*?)```", manual, re.DOTALL)[1]
    for placeholder, replacement in {
        "listen 443": f"listen 127.0.0.1:{proxy_port}",
        "127.0.0.1:8000": f"127.0.0.1:{server_port}",
        "/etc/mercury": str(tmp_path),
        "THE_TOKEN": TOKEN,
    }.items():
        block = block.replace(placeholder, replacement)
    spools = "".join(
        f"{kind}_temp_path {tmp_path}/spool;"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; error_log stderr; events {{}}"
        f" http {{ access_log off; {spools} {block} }}"
    )
    with subprocess.Popen([program, "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as proxy:
        try:
            wait_until((tmp_path / "pid").exists)
            yield proxy_port, server_port
        finally:
            proxy.terminate()


def test_two_reviewers_sign_on_through_the_manual_s_nginx(
    nginx, start_server, index_directory, tmp_path, command
):
    url = f"https://localhost:{nginx[0]}"
    start_server("--port", str(nginx[1]), "--proxy", "127.0.0.1", "--public-url", url)
    ssl_context = ssl.create_default_context(cafile=tmp_path / "certificate.pem")

    def create_browser():
        return urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=ssl_context),
            urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar()),
        )

    def sign_on_as(user):
        browser = create_browser()
        browser.addheaders = [
            ("Authorization", f"Basic {base64.b64encode(f'{user}:password'.encode()).decode()}"),
            ("X-Remote-User", "someone else"),
            ("Origin", url),
        ]
        assert f"Continue as {user}" in browser.open(url).read().decode()
        csrf = find_field(browser.open(f"{url}/sign-in", b"").read().decode(), "csrf")

        def open_page(page_url, **fields):
            body = urlencode({"csrf": csrf, **fields}).encode() if fields else None
            with browser.open(page_url, body) as response:
                return response.url, response.read().decode()

        return open_page

    def find_field(html, name):
        return re.search(f'name="{name}" value="([^"]+)"', html)[1]

    with pytest.raises(urllib.error.HTTPError, match="401"):
        create_browser().open(url)
    open_as_first, open_as_second = sign_on_as("first"), sign_on_as("second")
    results_url, html = open_as_second(f"{url}/searches", question="TIRDA")
    assert results_url.startswith(f"{url}/searches/") and "MRN-6" in html
    assert "second  search  6 patients" in command("audit", "--index", index_directory)[1]

    cohort_url, _ = open_as_second(results_url, action="save", name="A")
    review_url = f"{cohort_url}/review/cohort/1"
    for open_page, decision in ((open_as_first, "include"), (open_as_second, "exclude")):
        html = open_page(review_url)[1]
        assert "private note" not in html
        handle = find_field(html, "patient")
        open_page(review_url, patient=handle, decision=decision, note="private note")
    _, html = open_as_first(f"{cohort_url}/unblind", form_id="unblind")
    assert "first and second agree on 0 of 1" in html
    assert "End my blind review" in open_as_second(cohort_url)[1]

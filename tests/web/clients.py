"""A small fixture archive, clients of the API and the pages, and servers."""

import csv
import io
import json
import os
import subprocess
import sys
import threading
import urllib.request
import zipfile
from collections import defaultdict
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from werkzeug.serving import make_server

TOKEN = "a-token=for-the-tests"
QUESTION = "TIRDA without spikes"  # MRN-1 to MRN-4 match, and MRN-5 is possible
MARKUP = "<img src=x onerror=alert(1)>"


def make_report(patient, impression, date="2022-05-01", age=40, sex="female", history="Headache."):
    return {
        "report_id": f"{patient}/{date}",
        "patient_id": patient,
        "date": date,
        "age": age,
        "sex": sex,
        "text": f"CLINICAL HISTORY: {history}\nIMPRESSION: {impression}",
    }


RECORDS = [
    make_report("MRN-1", "Left TIRDA. No spikes.", history=f"🧠 {MARKUP} Mother has epilepsy."),
    make_report("MRN-2", "Right TIRDA. There are no spikes.", "2021-03-02", 67, "male"),
    make_report("MRN-3", "Left temporal intermittent rhythmic delta activity.", "2023-07-09", 45),
    make_report("MRN-4", "Right TIRDA is present.", "2020-01-15", 71, "male"),
    make_report("MRN-4", "Frequent left temporal spikes.", "2020-06-15", 71, "male"),
    make_report("MRN-5", "Possible TIRDA."),
    make_report("MRN-6", "Left TIRDA and frequent spikes."),
    *(make_report(f"WELL-{n:02}", "Normal EEG.") for n in range(24)),
]


def read_zipped_tables(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {
            name: list(csv.DictReader(io.StringIO(archive.read(name).decode("utf-8-sig"))))
            for name in archive.namelist()
        }


class ApiClient:
    def __init__(self, app, user="first"):
        self.client = app.test_client()
        self.headers = {"Authorization": f"Bearer {TOKEN}", "X-Mercury-User": user}

    def get(self, path):
        return self.client.get(f"/api{path}", headers=self.headers)

    def post(self, path, **body):
        return self.client.post(f"/api{path}", json=body, headers=self.headers, buffered=True)

    def save(self, question=QUESTION, **fields):
        return "/cohorts/" + self.post("/cohorts", question=question, name="A", **fields).json["id"]

    def decide(self, cohort, decisions, note=""):
        for patient_id, decision in decisions.items():
            body = {"patient_id": patient_id, "decision": decision, "note": note}
            assert self.post(f"{cohort}/decisions", **body).status_code == 204


class PageClient:
    """A signed-in browser without scripts."""

    def __init__(self, app, user="first"):
        self.client = app.test_client()
        self.csrf, self.path = "", "/"
        self.post("/sign-in", name=user, token=TOKEN)
        self.csrf = self.html.select_one("[name=csrf]")["value"]

    def _load_response(self, response):
        self.response, self.path = response, response.request.path
        self.html = BeautifulSoup(response.text, "html.parser")
        return self

    def get(self, path):
        return self._load_response(self.client.get(path, follow_redirects=True))

    def post(self, path=None, **fields):
        data = {"csrf": self.csrf, "form_id": "test", "return_url": self.path, **fields}
        return self._load_response(
            self.client.post(path or self.path, data=data, follow_redirects=True)
        )

    def submit_form(self, form_id, changes=None, **more_changes):
        """Submit the page's form as a browser would. `None` clears a field or a checkbox."""
        form = self.html.select_one(f"form:has(> [name=form_id][value='{form_id}'])")
        fields = defaultdict(list)
        for field in form.select(":is(input, select, textarea)[name]:not([type=file])"):
            if field.name == "select":
                value = (field.select_one("[selected]") or field.option)["value"]
            elif field.get("type") in ("checkbox", "radio"):
                value = field.get("value", "on") if field.has_attr("checked") else None
            else:
                value = field.get("value", field.get_text())
            fields[field["name"]] += [] if value is None else [value]
        if button := form.select_one("button[name]"):
            fields[button["name"]] = [button["value"]]
        fields |= (changes or {}) | more_changes
        data = {name: value for name, value in fields.items() if value is not None}
        return self.post(form.get("action"), **data)

    def follow_link(self, text):
        link = next(link for link in self.html.select("a") if link.get_text() == text)
        return self.get(urljoin(self.path, link["href"]))

    def get_draft_fields(self):
        return json.loads(self.html.select_one("[data-draft]")["data-fields"])

    def submit_question(self, question=QUESTION):
        return self.post("/searches", question=question)

    def get_texts(self, selector):
        return [" ".join(element.get_text().split()) for element in self.html.select(selector)]


class RunningServer:
    """`mercury serve` in a process of its own."""

    def __init__(self, index_directory, options, environment):
        self.process = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "mercury",
                "serve",
                "--index",
                index_directory,
                "--port",
                "0",
                *options,
            ],
            env=os.environ | {"MERCURY_TOKEN": TOKEN} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.output = self.process.stdout.readline()
        assert self.output.startswith("Serving on "), self.output + self.stop()
        self.url = self.output.split()[2]

    def open(self, path, body=None, token=TOKEN):
        request = urllib.request.Request(
            self.url + path,
            body and json.dumps(body).encode(),
            {"Authorization": f"Bearer {token}"},
        )
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)

    def call(self, path, body=None, token=TOKEN):
        with self.open(path, body, token) as response:
            return json.loads(response.read() or "null")

    def stop(self):
        """Stop the server and return its output."""
        if not self.process.stdout.closed:
            self.process.terminate()
            self.output += self.process.communicate(timeout=20)[0]
        return self.output


class ThreadServer:
    """The application on a thread of this process, which starts far faster than `RunningServer`."""

    def __init__(self, app, port=0):
        self._server = make_server("127.0.0.1", port, app, threaded=True)
        self.port = self._server.port
        self.url = f"http://127.0.0.1:{self.port}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.05])
        self._thread.start()

    def stop(self):
        self._server.shutdown()
        self._thread.join()

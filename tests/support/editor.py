"""An editor, as far as the language server can tell: JSON-RPC over a real process's pipes."""

import json
import subprocess
import sys
from itertools import count
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

CURSOR = "‸"


class Refused(Exception):
    pass


def position_of(text, offset, codec="utf-16-le"):
    before = text[:offset]
    units = len(before.rpartition("\n")[2].encode(codec)) // len(" ".encode(codec))
    return {"line": before.count("\n"), "character": units}


def offset_of(text, position):
    *above, line = text.split("\n")[: position["line"] + 1]
    before = line.encode("utf-16-le")[: position["character"] * 2].decode("utf-16-le")
    return sum(len(each) + 1 for each in above) + len(before)


def edited(text, edits):
    for edit in sorted(edits, key=lambda e: offset_of(text, e["range"]["start"]), reverse=True):
        start, end = (offset_of(text, edit["range"][side]) for side in ("start", "end"))
        text = text[:start] + edit["newText"] + text[end:]
    return text


class Editor:
    def __init__(self, root, capabilities=None, python=sys.executable):
        self.root = root
        self.texts, self.published = {}, {}
        self._numbers = count(1)
        self.process = subprocess.Popen(
            [python, "-m", "agencyc", "lsp"],
            cwd=root,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        opening = {"processId": None, "rootUri": root.as_uri(), "capabilities": capabilities or {}}
        self.capabilities = self.request("initialize", opening)["capabilities"]
        self.notify("initialized", {})

    def stop(self):
        self.request("shutdown", None)
        self.notify("exit", None)
        self.process.communicate(timeout=30)
        return self.process.returncode

    def send(self, body):
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def notify(self, method, params, **more):
        self.send(
            json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        )

    def request(self, method, params):
        self.notify(method, params, id=(number := next(self._numbers)))
        while "method" in (message := self.receive()) or message.get("id") != number:
            pass
        if "error" in message:
            raise Refused(message["error"]["message"], message["error"].get("data"))
        return message["result"]

    def receive(self):
        headers = dict(line.split(b": ") for line in iter(self.process.stdout.readline, b"\r\n"))
        message = json.loads(self.process.stdout.read(int(headers[b"Content-Length"])))
        if message.get("method") == "textDocument/publishDiagnostics":
            self.published[self.name(message["params"]["uri"])] = message["params"]
        return message

    def name(self, uri):
        file = Path(url2pathname(urlparse(uri).path))
        return (
            file.relative_to(self.root).as_posix() if file.is_relative_to(self.root) else str(file)
        )

    def document(self, name, **more):
        return {"textDocument": {"uri": (self.root / name).as_uri(), **more}}

    def text(self, name):
        return self.texts[name] if name in self.texts else (self.root / name).read_text("utf-8")

    def type(self, name, text):
        """Give a file unsaved text, and give the position of the cursor that is marked in it."""
        clean, self.version = text.replace(CURSOR, ""), next(self._numbers)
        if name in self.texts:
            change = {"contentChanges": [{"text": clean}]}
            self.notify(
                "textDocument/didChange", self.document(name, version=self.version) | change
            )
        else:
            opened = self.document(name, version=self.version, languageId="agency", text=clean)
            self.notify("textDocument/didOpen", opened)
        self.texts[name] = clean
        return position_of(text, max(text.find(CURSOR), 0))

    def close(self, name):
        del self.texts[name]
        self.notify("textDocument/didClose", self.document(name))

    def ask(self, question, text, name="main.agency", **more):
        position = self.type(name, text)
        params = self.document(name) | {"position": position} | more
        return self.request(f"textDocument/{question}", params)

    def diagnostics(self, text, name="main.agency"):
        self.type(name, text)
        return self.wait_for(name, lambda found: found.get("version") == self.version)

    def wait_for(self, name, is_wanted):
        while name not in self.published or not is_wanted(self.published[name]):
            self.receive()
        return self.published[name]["diagnostics"]

    def covered(self, name, range):
        text = self.text(name)
        return text[offset_of(text, range["start"]) : offset_of(text, range["end"])]

    def after(self, workspace_edit):
        """Each file that an edit touches, as it would then be."""
        changes = {self.name(uri): edits for uri, edits in workspace_edit["changes"].items()}
        return {name: edited(self.text(name), edits) for name, edits in changes.items()}

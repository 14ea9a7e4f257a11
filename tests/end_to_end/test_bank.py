"""Runs examples/bank as its README says, with each command in a process of its own."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.support.model_server import Call, calls

EXAMPLE = Path(__file__).parents[2] / "examples" / "bank"
TEA = 1311768467463790321


def test_a_refund_is_approved_in_a_second_process(model_server, tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "bank")

    def python(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], cwd=folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def refunded():
        with closing(sqlite3.connect(folder / "bank.db")) as database:
            return database.execute("SELECT id FROM payments WHERE status = 'REFUNDED'").fetchall()

    model_server.script(
        calls(Call("recent_payments", {}, id="c1")),
        calls(Call("refund", {"paymentId": TEA}, id="c2")),
        json.dumps({"response": {"message": "It is on its way.", "refunded": "80.10"}}),
    )
    python("-m", "agencyc", "build", "src", "-o", "out")
    asked = python("app.py", "ask", "ticket-1", "Please refund the Tea House.")
    assert (asked, refunded()) == ("i1: Refund $80.10 to Tea House on 01 March?\n", [])

    approved = python("app.py", "approve", "ticket-1", "i1")
    assert (approved, refunded()) == ("It is on its way. (refunded: $80.10)\n", [(TEA,)])
    listed, paid = (text for role, text in model_server.requests[-1].turns if role == "tool")
    assert json.loads(listed)[1] == {
        "id": TEA,
        "merchant": "Tea House",
        "amount": "80.10",
        "made_on": "2026-03-01",
        "status": "settled",
    }
    assert (paid, len(model_server.requests), model_server.rejected) == ("Refunded $80.10.", 3, [])

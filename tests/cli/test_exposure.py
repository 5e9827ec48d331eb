import csv
import io
import json
from pathlib import Path

import pytest
from support.contracts import finding, run, write_journal

from holdover import privacy
from holdover.records import Side, Unchecked


def side(tenant, user=None, run="r", tokens=10):
    return Side(run=run, task=f"t-{run}", time=0, tenant=tenant, user=user, tokens=tokens)


def flow(recipient, owner, *others, **fields):
    sides = {"inherited": recipient, "written": owner, "also_written": others}
    return finding("prompt-leak", **{"evidence": "flowed", "severity": "critical", **sides, **fields})


@pytest.fixture
def exposure(command):
    return lambda records, *options: command("exposure", write_journal(Path("j.jsonl"), records), *options)


def rows(result, *columns):
    return [tuple(row[column] for column in columns) for row in csv.DictReader(io.StringIO(result.out))]


def test_every_owner_is_listed_and_blocked_attempts_apart(exposure):
    records = [
        flow(side("east"), side("a"), blocked=True, time=1),
        flow(side("east", run="1"), side("north"), side("south", tokens=7), time=60),
        flow(side("east", run="1"), side("north"), time=61),
        flow(side("east", run="2"), side("north"), time=86400),
        finding("carried-state", evidence="kept", written=side("west")),
        flow(side("east", "ann"), side("east", "ann"), severity="note"),
    ]
    assert rows(exposure(records, "--format", "csv"), "owner", "recipient", "blocked", "runs", "tokens", "last") == [
        ("north", "east", "false", "2", "20", "1970-01-02T00:00:00Z"),
        ("south", "east", "false", "1", "7", "1970-01-01T00:01:00Z"),
        ("a", "east", "true", "1", "10", "1970-01-01T00:00:01Z"),
    ]
    through, blocked = exposure([]).out.split("Attempts that were blocked: 1 owner")
    assert "2 owners" in through and "north" in through and "north" not in blocked
    assert "not listed: 1 finding of carried state" in blocked


def test_users_and_unnamed_tasks(exposure):
    record = flow(side("east", "ann"), side("east", "bo"), side("east", "ann"), side(None, "cy"), side(None, run="9"))
    assert rows(exposure([record], "--format", "csv"), "owner", "owner_user", "recipient") == [
        ("cy", "cy", "east / ann"),
        ("east / bo", "bo", "east / ann"),
        ("task t-9", "", "east / ann"),
    ]


def test_names_come_back_from_their_digests(exposure):
    Path("names.txt").write_bytes("\ufeffnörth \r\n\r\nsouth\r\n".encode())
    north, south, other = (side(privacy.digest(name)) for name in ("nörth", "south", "other"))
    records = [flow(south, north, other, key=privacy.KEY_ID), flow(side("south", run="2"), side("nörth"), key="else")]
    result = exposure(records, "--names", "names.txt", "--format", "csv")
    pairs = {(owner.lstrip("'"), *rest) for owner, *rest in rows(result, "owner", "recipient", "runs")}
    assert pairs == {("nörth", "south", "2"), (other.tenant, "south", "1")}
    assert "2 different keys" in result.err and "match no line of the names file: 1" in result.err


@pytest.mark.parametrize("name", ["=1+1", "+49", "-x", "@a", " =a", "007", "1234567890123456", "12e4", "'a"])
def test_names_stay_text_in_a_spreadsheet(exposure, name):
    result = exposure([flow(side("42"), side(name))], "--format", "csv")
    assert rows(result, "owner", "recipient") == [(f"'{name}", "42")]
    assert json.loads(exposure([], "--format", "json").out)["exposures"][0]["owner"] == name


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_it_says_what_it_covers(exposure, form):
    skipped = run(time=86400, start="unchecked", unchecked=(Unchecked("long-text"),))
    result = exposure([run(time=0), skipped, flow(side("\x1b[2J{0}"), side("a\nb"))], "--format", form)
    said = result.out + result.err
    assert "1970-01-01" in said and "1970-01-02" in said and "1 of 2 runs could not be read in full" in said
    assert "\x1b" not in said


def test_format_1_gives_what_it_has(command):
    result = command("exposure", Path(__file__).parents[1] / "contract/released/leaks-v1.jsonl", "--format", "csv")
    assert rows(result, "owner", "tokens") == [("f1e98d9ed0808a90", "36"), ("task 97fc3c4355", "16")]
    assert "recorded one owner only" in result.err

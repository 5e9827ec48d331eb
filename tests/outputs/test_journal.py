import os
import signal
import stat
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.contracts import finding, reset, run, stored, write_journal

from holdover import health
from holdover.contract import recent
from holdover.errors import ConfigError, HoldoverError
from holdover.outputs.journal import Journal
from holdover.outputs.journal_reader import journal_files, read_journals

PRELUDE = """
import os, sys, threading
from pathlib import Path
from holdover import health
from holdover.outputs.journal import Journal
from support.contracts import run
path = Path(sys.argv[1])
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "logs" / "holdover.jsonl"


def read(*paths):
    notices = []
    return list(read_journals(paths, on_notice=notices.append)), notices


def program(code, path, *arguments):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code), path, *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=Path(__file__).parents[1], text=True, **pipes)


def test_every_type_of_record_comes_back_as_it_was_written(path):
    records = [run(workflow="支援\n\u2028"), finding("prompt-leak"), reset(), stored("resp_1")]
    write_journal(path, records[:2])
    write_journal(path, records[2:])
    assert read(path) == (records, [])


def test_a_file_name_that_is_not_utf8_does_not_lose_the_record(path):
    [record], _ = read(write_journal(path, [run(site="caf\udce9.py:1")]))
    assert record.site == "caf?.py:1"


def test_the_file_exists_at_once_is_private_and_takes_nothing_after_close(path):
    journal = Journal(path, 4096)
    journal.close()
    journal.write(run())
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"", 0o600)


def test_a_place_that_cannot_be_a_journal_is_refused_and_left_alone(tmp_path):
    app = tmp_path / "app.py"
    app.write_text("print(1)")
    for place, cause in ((tmp_path, "Is a directory"), (app / "j", "Not a directory"), (app, "is not a journal")):
        with pytest.raises(ConfigError, match=f"cannot write the journal .*{cause}"):
            Journal(place, 4096)
    assert app.read_text() == "print(1)"


def test_rotation_keeps_every_record_in_order_and_every_file_within_the_size(path):
    records = [run() for _ in range(200)]
    files = journal_files(write_journal(path, records, 4096))
    assert len(files) > 11
    assert all(file.stat().st_size <= 4096 and stat.S_IMODE(file.stat().st_mode) == 0o600 for file in files)
    assert read(path) == read(*sorted(files)) == read(*reversed(files), path) == read(*files) == (records, [])


def test_a_record_larger_than_the_limit_gets_a_file_of_its_own(path):
    records = [run(), run(site="x" * 5000), run()]
    assert len(journal_files(write_journal(path, records, 4096))) == 3
    assert read(path) == (records, [])


def test_a_link_to_the_journal_survives_rotation(path, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(write_journal(path, []))
    records = [run() for _ in range(30)]
    write_journal(link, records, 4096)
    assert link.is_symlink()
    assert read(link) == read(link, path) == (records, [])


def test_it_follows_neither_a_change_of_folder_nor_a_file_moved_away(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    journal = Journal(Path("logs/j"), 4096)
    os.rename("logs/j", "archived")
    monkeypatch.chdir("logs")
    journal.write(record := run())
    assert read(tmp_path / "logs/j") == ([record], [])


def test_threads_with_journals_of_their_own_lose_nothing(path):
    batches = [[run() for _ in range(200)] for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda batch: write_journal(path, batch, 4096), batches))
    records, notices = read(path)
    assert (notices, len(records), set(records)) == ([], 800, {record for batch in batches for record in batch})


def test_processes_that_fork_in_the_middle_of_a_write_lose_nothing(path):
    code = """
        journal = Journal(path, 4096)
        def write(name):
            for number in range(200):
                journal.write(run(workflow=sys.argv[2] + name, run=str(number)))
        thread = threading.Thread(target=write, args=("thread",))
        thread.start()
        child = os.fork()
        write("parent" if child else "child")
        if not child:
            os._exit(0)
        thread.join()
        os.wait()
    """
    for writer in [program(code, path, name) for name in "abc"]:
        writer.communicate()
        assert writer.returncode == 0
    records, notices = read(path)
    runs = {}
    for record in records:
        runs.setdefault(record.workflow, []).append(int(record.run))
    assert (notices, list(runs.values())) == ([], [list(range(200))] * 9)


def test_a_process_that_keeps_the_lock_does_not_hang_the_others(path):
    journal = Journal(path, 4096)
    records = [run() for _ in range(30)]
    code = "import fcntl; file = path.open('a'); fcntl.lockf(file, fcntl.LOCK_EX); print(flush=True); sys.stdin.read()"
    with program(code, path) as holder:
        holder.stdout.readline()
        for record in records[:-1]:
            journal.write(record)
        assert journal_files(path) == [path]
    journal.write(records[-1])
    assert (len(journal_files(path)), read(path)) == (2, (records, []))


def test_a_full_disk_is_counted_and_spoils_no_later_record(path):
    code = """
        import resource
        journal = Journal(path, 2**20)
        journal.write(run(run="before"))
        soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 50, hard))
        journal.write(run(run="cut"))
        journal.write(run(run="refused"))
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
        journal.write(run(run="after"))
        print(dict(health.errors))
    """
    out, err = program(code, path).communicate()
    assert out == "{'journal': 2}\n"
    assert "cannot write the journal" in err
    records, notices = read(path)
    assert [record.run for record in records] == ["before", "after"]
    assert notices == [f"{path}: skipped 1 damaged line, starting at line 2"]


def test_a_journal_cut_at_any_byte_opens_says_so_and_can_be_added_to(path):
    first, last, later = reset(), reset(workflow="支援"), reset()
    whole = write_journal(path, [first, last]).read_bytes()
    boundary = whole.index(b"\n") + 1
    for size in [*range(1, boundary - 1), *range(boundary + 1, len(whole) - 1)]:
        path.write_bytes(whole[:size])
        kept = [first] if size > boundary else []
        records, [notice] = read(path)
        assert records == kept
        assert "cut short" in notice
        assert read(write_journal(path, [later]))[0] == [*kept, later]


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\n\n"),
        lambda data: data.replace(b"\n", b"\n\0\0\0"),
        lambda data: data.rstrip(),
        lambda data: data.replace(b'"v":1', b'"v":1,"added_later":[]'),
    ],
)
def test_padding_and_unknown_fields_change_nothing(path, saved):
    records = [run(), run()]
    path.write_bytes(saved(write_journal(path, records).read_bytes()))
    assert read(path) == (records, [])


def test_damaged_lines_get_one_notice(path):
    line = write_journal(path, [record := run()]).read_bytes()
    path.write_bytes(b"junk\n" + line + b'{"type":"run","v":1}\n' + line.replace(b"support", b"\xff") + line)
    assert read(path) == ([record], [f"{path}: skipped 3 damaged lines, starting at line 1"])


@pytest.mark.parametrize("kind", [b'"run"', b'"something-new"'])
def test_a_newer_format_is_an_error(path, kind):
    path.write_bytes(write_journal(path, [run()]).read_bytes().replace(b'"run","v":2', kind + b',"v":3'))
    with pytest.raises(HoldoverError, match=r"format version 3.*upgrade holdover"):
        read(path)


@pytest.mark.parametrize("data", [b"print(1)\n", b'{"a":1}', b"\x1f\x8b\x08", b"a,b\n" * 500, b'{"type":"user"}\n' * 2])
def test_another_kind_of_file_is_an_error(tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(HoldoverError, match="is not a holdover journal"):
        read(tmp_path / "file")


def test_a_missing_file_or_a_folder_is_an_error(path, tmp_path):
    for place, cause in ((path, "No such file"), (tmp_path, "Is a directory")):
        with pytest.raises(HoldoverError, match=f"cannot read the journal .*{place.name}: {cause}"):
            read(place)


def test_rotated_files_are_read_when_a_crash_left_no_live_one(path):
    write_journal(path, [record := run()]).rename(f"{path}.1")
    assert read(path) == ([record], [])


def test_a_rotation_during_reading_hides_nothing(path):
    records = [run() for _ in range(30)]
    reader = read_journals([write_journal(path, records, 4096)], on_notice=pytest.fail)
    first = next(reader)
    write_journal(path, [run() for _ in range(30)], 4096)
    assert [first, *reader][:30] == records


def test_progress_counts_up_to_the_total_size(path):
    files = journal_files(write_journal(path, [run() for _ in range(30)], 4096))
    steps = []
    list(read_journals(files, on_notice=pytest.fail, on_progress=lambda *step: steps.append(step)))
    total = sum(file.stat().st_size for file in files)
    assert steps[0] == (files[0].stat().st_size, total)
    assert steps[-1] == (total, total)


def test_format_1_opens_whole_in_one_file_with_format_2(path):
    released = (Path(__file__).parents[1] / "contract/released/leaks-v1.jsonl").read_bytes()
    path.parent.mkdir()
    path.write_bytes(released)
    records, notices = read(write_journal(path, [run()]))
    assert ([record.v for record in records], notices) == ([1] * released.count(b"\n") + [2], [])
    graded = [(each.kind, each.evidence, each.written.tokens) for each in records if getattr(each, "evidence", None)]
    assert graded == [("prompt-leak", "flowed", 36), ("service-carryover", "flowed", 16)]


def test_a_record_in_two_journals_comes_once_however_long_they_are(path, monkeypatch):
    monkeypatch.setattr(recent, "REMEMBERED", 10)
    records = [run(time=number) for number in range(500)]
    evidence = write_journal(path.with_name("evidence.jsonl"), records[::3], 4096)
    assert read(write_journal(path, records), evidence) == read(evidence, path) == (records, [])


def test_more_journals_than_can_be_open_at_once(tmp_path):
    records = [run(time=number) for number in range(250)]
    assert read(*(write_journal(tmp_path / f"{each.run}.jsonl", [each]) for each in records)) == (records, [])


@pytest.mark.parametrize("call", ["os.fstat", "fcntl.lockf", "os.listdir"])
def test_a_time_limit_of_the_programs_is_not_taken_for_a_fault_of_the_disk(path, monkeypatch, call):
    def time_is_up(number, frame):
        raise TimeoutError

    journal = Journal(write_journal(path, [run()]), max_bytes=1)
    before = signal.signal(signal.SIGUSR1, time_is_up)
    try:
        with monkeypatch.context() as patch, pytest.raises(TimeoutError):
            patch.setattr(call, lambda *_: signal.raise_signal(signal.SIGUSR1))
            journal.write(run())
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert not health.errors

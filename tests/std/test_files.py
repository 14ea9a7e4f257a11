import pytest

from agency_runtime import approve, reject
from agency_runtime.values import Success
from tests.support.library import Program
from tests.support.programs import load

pytestmark = pytest.mark.anyio

WHOLE = {"offset": 0, "limit": 0}


@pytest.fixture
def fs(here):
    return Program("fs")


async def test_write_modes_and_reading_lines(fs, here):
    lines = await fs.run(r"""
        write("a.txt", "1\n2\n")
        write("a.txt", "3\n4\n", mode: "append")
        return [read("a.txt", offset: 2, limit: 2), write("a.txt", "", mode: "create-only")]
    """)
    assert lines[0] == Success("2\n3")
    assert lines[1].error == f"File exists: {here / 'a.txt'}"
    assert (here / "a.txt").read_text() == "1\n2\n3\n4\n"


async def test_binary_files_round_trip(fs, here):
    assert await fs.run('writeBinary("b", "AP8=")\nreturn readBinary("b")') == Success("AP8=")
    assert (here / "b").read_bytes() == b"\x00\xff"
    assert "base64" in (await fs.value('writeBinary("b", "?")')).error


@pytest.mark.parametrize(
    "call",
    [
        'write("a.txt", "x")',
        'edit("a.txt", [{ oldText: "old", newText: "x" }])',
        r'applyPatch("--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-old\n+x\n")',
        'mkdir("b")',
        'copy("a.txt", "b")',
        'move("a.txt", "b")',
        'remove("a.txt")',
    ],
)
async def test_a_rejected_change_does_not_happen(fs, here, call):
    (here / "a.txt").write_text("old\n")
    refusal = await fs.value(call, decide=lambda _: reject())
    assert (refusal.rejected, refusal.destructive_ran) == (True, False)
    assert {file.name: file.read_text() for file in here.iterdir()} == {"a.txt": "old\n"}


@pytest.mark.parametrize("filename", ["../outside/secret.txt", "link", "~/a", "{outside}"])
async def test_a_filename_cannot_leave_its_directory(fs, here, filename):
    secret = here.parent / "outside" / "secret.txt"
    (here / "link").symlink_to(secret)
    refusal = await fs.value(f'read("{filename.format(outside=secret)}")')
    assert "pass that directory in dir" in refusal.error
    assert fs.interrupts == []


async def test_an_interrupt_names_the_real_place(fs, here):
    (here / "link").symlink_to(here.parent / "outside")
    assert await fs.value('read("x/../secret.txt", "link")') == Success("secret")
    assert fs.asked == [{"dir": str(here.parent / "outside"), "filename": "secret.txt", **WHOLE}]


async def test_a_folder_in_the_filename_is_reported_as_part_of_the_directory(here):
    (here / "private").mkdir()
    paused = await load('node main() { read("private/key.txt") }').main()
    assert paused.interrupts[0].data == {
        "dir": str(here / "private"),
        "filename": "key.txt",
        **WHOLE,
    }


async def test_a_link_made_during_a_pause_does_not_redirect_the_approved_write(fs, here):
    (here / "out").mkdir()
    main = fs.node('return write("secret.txt", "x", "out") catch "refused"')
    paused = await main()
    (here / "out").rmdir()
    (here / "out").symlink_to(here.parent / "outside")
    assert (await main.resume(paused.checkpoint, [approve()])).data == "refused"
    assert (here.parent / "outside" / "secret.txt").read_text() == "secret"


async def test_a_resumed_run_does_not_write_again(fs, here):
    main = fs.node('write("log", "x", mode: "append") with approve\nreturn read("log") catch ""')
    paused = await main()
    assert (await main.resume(paused.checkpoint, [approve()])).data == "x"


async def test_a_huge_file_is_refused(fs, here):
    with (here / "huge").open("wb") as file:
        file.truncate(65 << 20)
    assert "limit of 64 MB" in (await fs.value('read("huge")')).error


async def test_the_agents_directory_applies_only_when_asked_for(fs, here):
    found = await fs.run(f"""
        setAgentCwd("{here.parent / "outside"}")
        return [read("secret.txt", useAgentCwd: true) catch null, read("secret.txt") catch null]
    """)
    assert found == ["secret", None]


async def test_edit_shows_both_texts_and_keeps_line_endings(fs, here):
    (here / "a").write_bytes(b"x y\r\nx\r\n")
    edits = '[{ oldText: "x", newText: "z", replaceAll: true }, { oldText: "y", newText: "w" }]'
    assert (await fs.value(f'edit("a", {edits})')).value["replacements"] == 3
    assert (here / "a").read_bytes() == b"z w\r\nz\r\n"
    assert (fs.asked[0]["before"], fs.asked[0]["after"]) == ("x y\r\nx\r\n", "z w\r\nz\r\n")


async def test_an_ambiguous_edit_changes_nothing(fs, here):
    (here / "a").write_text("y x x")
    edits = '[{ oldText: "y", newText: "z" }, { oldText: "x", newText: "z" }]'
    assert "Edit 2: oldText occurs 2 times" in (await fs.value(f'edit("a", {edits})')).error
    assert (here / "a").read_text() == "y x x"


async def test_an_edit_tells_nothing_about_a_file_without_approval(fs, here):
    (here / "a").write_text("x")
    guess = 'edit("a", [{ oldText: "guess", newText: "" }])'
    assert (await fs.value(guess, decide=lambda _: reject())).rejected


async def test_an_edit_does_not_overwrite_a_change_made_while_it_waited(fs, here):
    (here / "a").write_text("x")

    def meddle(_):
        (here / "a").write_text("x and more")
        return approve()

    refusal = await fs.value('edit("a", [{ oldText: "x", newText: "y" }])', decide=meddle)
    assert "has changed" in refusal.error


PATCH = (
    r"--- /dev/null\n+++ b/new/n.txt\n@@ -0,0 +1 @@\n+fresh\n\\ No newline at end of file\n"
    r"--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-bye\n"
    r"--- a/a\n+++ b/a\n@@ -2,2 +2,3 @@\n 2\n-3\n+three\n+more\n"
)


@pytest.mark.parametrize("fits", [True, False])
async def test_a_patch_applies_whole_or_not_at_all(fs, here, fits):
    (here / "gone").write_text("bye\n")
    (here / "a").write_text("1\n2\n3\n4\n" if fits else "1\n2\nother\n")
    outcome = await fs.value(f'applyPatch("{PATCH}")')
    files = {str(f.relative_to(here)): f.read_text() for f in here.rglob("*") if f.is_file()}
    assert fs.asked[0]["files"] == [str(here / name) for name in ("new/n.txt", "gone", "a")]
    if fits:
        assert files == {"new/n.txt": "fresh", "a": "1\n2\nthree\nmore\n4\n"}
    else:
        assert outcome.error == "The patch does not match a at line 2"
        assert files == {"gone": "bye\n", "a": "1\n2\nother\n"}


async def test_directories_are_made_copied_moved_and_removed(fs, here):
    await fs.run("""
        mkdir("a/b")
        write("a/b/f", "x")
        copy("a", "c/d")
        move("c/d", "e")
        remove("a")
        remove("never")
    """)
    assert sorted(str(path.relative_to(here)) for path in here.rglob("*")) == [
        "c",
        "e",
        "e/b",
        "e/b/f",
    ]


async def test_removing_a_link_leaves_what_it_leads_to(fs, here):
    (here / "link").symlink_to(here.parent / "outside")
    assert await fs.value('remove("link/")') == Success(None)
    assert fs.asked == [{"target": str(here / "link")}]
    assert (here.parent / "outside" / "secret.txt").exists()


async def test_a_copy_does_not_write_through_a_link_in_its_destination(fs, here):
    for name in ("a", "b"):
        (here / name).mkdir()
    (here / "a" / "f").write_text("x")
    (here / "b" / "f").symlink_to(here.parent / "outside" / "secret.txt")
    assert "symbolic link" in (await fs.value('copy("a", "b")')).error
    assert (here / "b" / "f").read_text() == "secret"


@pytest.mark.parametrize("path", ["../outside/x", "link/x", "../work-too"])
async def test_allowed_paths_are_compared_after_resolving(fs, here, path):
    (here / "link").symlink_to(here.parent / "outside")
    assert "allowedPaths" in (await fs.value(f'mkdir("{path}", ["."])')).error


async def test_an_empty_path_is_not_the_current_directory(fs):
    assert (await fs.value('remove("")')).error == "The path is empty"


async def test_read_refuses_what_is_not_text_and_names_the_line(fs, here):
    (here / "menu").write_bytes("tea\ncafé\n".encode("latin-1"))
    whole, start = await fs.value('[read("menu"), read("menu", limit: 1)]')
    assert "is not UTF-8 text at line 2" in whole.error
    assert start == Success("tea")


@pytest.mark.parametrize("verb", ["copy", "move"])
async def test_an_approval_says_whether_it_overwrites(fs, here, verb):
    for name in "abc":
        (here / name).write_text(name)
    await fs.run(f'{verb}("a", "new")\n{verb}("b", "c")')
    assert [each["overwrites"] for each in fs.asked] == [False, True]
    assert ["overwrites" in each["message"] for each in fs.interrupts] == [False, True]

    def approve_late(_):
        (here / "late").write_text("kept")
        return approve()

    assert "not approved" in (await fs.value(f'{verb}("c", "late")', decide=approve_late)).error
    assert (here / "late").read_text() == "kept"

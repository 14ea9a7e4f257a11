"""`agencyc fmt`."""

import pytest

UNTIDY, TIDY = "node main(){return 1m}", "node main() {\n  return 1m\n}\n"


@pytest.mark.parametrize("command", ["fmt", "format"])
def test_it_prints_standard_input_or_a_file(project, command):
    project.write({"a.agency": UNTIDY})
    assert project.agencyc(command, input=f"\ufeff{UNTIDY}\r\n").stdout == TIDY
    assert project.agencyc(command, "a.agency").stdout == TIDY
    assert (project.root / "a.agency").read_text() == UNTIDY


def test_check_lists_the_files_that_would_change(project):
    project.write({"src/a.agency": UNTIDY, "src/b.agency": TIDY.replace("\n", "\r\n")})
    result = project.agencyc("fmt", "--check", "src")
    assert (result.exit_code, result.stdout) == (1, "Would format src/a.agency\n")
    assert project.agencyc("fmt", "-i", "src").exit_code == 0
    assert project.agencyc("fmt", "--check", "src").exit_code == 0


def test_a_file_keeps_its_link_its_mode_and_its_line_ends(project):
    project.write({"real.txt": f"{UNTIDY}\r\n"})
    real, link = project.root / "real.txt", project.root / "a.agency"
    real.chmod(0o600)
    link.symlink_to(real)
    project.agencyc("fmt", "-i", "a.agency")
    assert link.is_symlink()
    assert real.read_bytes() == TIDY.replace("\n", "\r\n").encode()
    assert real.stat().st_mode & 0o777 == 0o600


def test_a_file_that_does_not_parse_is_left_alone_and_the_rest_are_done(project):
    files = {"a.agency": b"node main( {", "b.agency": b"\xff", "c.agency": UNTIDY}
    project.write(files)
    result = project.agencyc("fmt", "-i", ".")
    assert result.exit_code == 1
    assert "a.agency:1:" in result.stderr
    assert "b.agency: it is not UTF-8 text" in result.stderr
    assert project.files(".") == files | {"c.agency": TIDY.encode()}


def test_deep_and_long_code_is_formatted(project):
    text = "let a = " + "[" * 200 + "]" * 200 + "\nlet b = " + " + ".join("b" * 200)
    assert project.agencyc("fmt", input=text).exit_code == 0

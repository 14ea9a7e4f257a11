from tests.support.pages import ROOT


def test_the_example_passes_its_own_test(project):
    done = project.agencyc("test", str(ROOT / "examples" / "late_orders"))
    assert "1 passed, 0 failed" in done.stdout

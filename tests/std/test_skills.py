import pytest

from agency_runtime import approve, reject
from agency_runtime.testing import ScriptedModel
from agency_runtime.values import Failure, Success
from tests.support.library import Program
from tests.support.programs import write

pytestmark = pytest.mark.anyio


@pytest.fixture
def skills(here):
    return Program("skills")


async def test_folders_written_for_other_agents_work(skills, here):
    files = {
        "skills/pdf/SKILL.md": "---\nname: pdf\ndescription: >-\n  Fill <forms>\n  in.\n"
        "allowed-tools: [Read]\nmetadata:\n  v: 1\n---\nSee forms.md",
        "skills/loose/SKILL.md": "\ufeff---\r\ndescription: Use when: stuck\r\n---\r\nRest.",
        "skills/notes.txt": "not a skill",
        "../outside/shared/SKILL.md": "No frontmatter.",
        "../outside/shared/more/forms.md": "Forms.",
    }
    write(here, files)
    (here / "skills/linked").symlink_to(here.parent / "outside/shared")
    names = ("linked/more/forms.md", "linked/../secret.txt", "../../outside/secret.txt")
    reads = [{"name": "skills_skills", "args": {"filename": name}} for name in names]
    model = ScriptedModel([{"toolCalls": reads}, {"return": "done"}])
    body = 'const tool = skillsDir("skills")\nllm("Go", tools: [tool])\nreturn tool.description'
    listing = await skills.run(body, model=model)
    assert "<description>Fill &lt;forms&gt; in.</description>" in listing
    assert "<name>loose</name>\n    <description>Use when: stuck<" in listing
    assert listing.count("<skill>") == 3
    results = [each["content"] for each in model.requests[1].messages if each["role"] == "tool"]
    assert "Forms." in results
    assert sum("must be a relative path" in each for each in results) == 2
    assert [each["effect"] for each in skills.interrupts] == ["std::skills::skillsDir", "std::read"]


async def test_a_saved_skill_is_found_again_and_never_replaced(skills, here):
    save = 'writeSkill("all/coder", "tidy", "Say \\"hi\\": now\\n---", "Body")'
    assert isinstance(await skills.value(f"try {save}", decide=lambda _: reject()), Failure)
    assert not (here / "all").exists()
    saved, again, named, groups = await skills.value(
        f'[{save}, {save}, try writeSkill(".", "../x", "", ""), '
        'scanSkillsSubdirs("all", ["coder", "none"])]'
    )
    assert (type(saved), type(again), type(named)) == (Success, Failure, Failure)
    assert groups.value["coder"] == {"dir": str(here / "all/coder"), "entries": [saved.value]}
    assert groups.value["none"]["entries"] == []
    assert isinstance(await skills.value('scanSkillsSubdirs("all", [".."])'), Failure)


async def test_a_design_is_revised_until_it_is_accepted(skills, here):
    answers = iter(["Shorter."])
    model = ScriptedModel([{"return": {"description": "New", "body": "Short"}}])
    design = 'designSkill(".", "tidy", "Old", "Long")'
    await skills.value(design, model=model, decide=lambda _: approve(next(answers, "accept")))
    assert (here / "tidy.md").read_text().endswith('"New"\n---\n\nShort\n')


async def test_commands_expand(skills, here):
    write(
        here, {"fix.md": "---\nargument-hint: [file] [why]\n---\nFix $ARGUMENTS.\n", "go.md": "Go"}
    )
    assert await skills.run("""
        const all = commandsDir(".")
        return [all[0].argHint, ...[expandSlash(m, all) for m in [" /fix $& b\\n", "/go x", "/no"]]]
    """) == ["[file] [why]", "Fix $& b.", "Go\n\nARGUMENTS: x", "/no"]


async def test_the_docs_are_served(skills):
    listing, page, folder = await skills.run("""
        const tool = docsSkill("guide", brief: true)
        return [tool.description, tool("language.md"), bundledDocsDir()]""")
    assert "\nlanguage.md - " in listing and "library.md" not in listing
    assert page.value.startswith("# ")
    assert skills.asked[0]["dir"] == folder

import io
import json
from importlib import import_module
from pkgutil import iter_modules

import pytest

import agency_std
from agency_runtime import reject
from agency_runtime.values import AgencyError, Success
from agency_std.policy import apply_policy, builtin_policy, policy_problem
from tests.support.library import Program
from tests.support.programs import load, write

pytestmark = pytest.mark.anyio


@pytest.fixture
def policies(here):
    return Program("policy")


def decision(policy, effect, **data):
    verdict = apply_policy(policy, {"effect": effect, "message": "Sure?", "data": data})
    return verdict and verdict["type"]


@pytest.mark.parametrize("joint", ["; ", " && ", " | ", " & ", "\n", " $(", " `"])
def test_a_rule_for_one_command_is_not_fooled_by_a_second(joint):
    def decided(pattern, action, command):
        policy = {"std::bash": [{"match": {"command": pattern}, "action": action}]}
        return decision(policy, "std::bash", command=command)

    line = f"git status{joint}rm x"
    assert decided("git *", "approve", line) is None
    assert decided("@(git|ls) *", "approve", line) is None
    assert decided("git *", "approve", "git log > notes") is None
    assert decided("rm *", "reject", line) == "reject"
    assert decided("git *", "approve", "git log $BRANCH") == "approve"
    assert decided("git * && ls *", "approve", "git pull && ls -l") == "approve"
    assert decided("*", "approve", "git pull; ls") == "approve"


@pytest.mark.parametrize(
    ("pattern", "fitting", "unfitting"),
    [
        ("*.md", ["a.md", "./a.md"], ["x/a.md", ".a.md", "a.mdx"]),
        ("/tmp/**", ["/tmp", "/tmp/a/b"], ["/tmpx", "/tmp/../etc", "/tmp/.ssh"]),
        ("**", ["/a/b", "a"], [".a"]),
        ("{a,b}", ["a", "b"], ["ab"]),
        ("git *", ["git status"], ["gitk"]),
        ("!/tmp/**", ["/etc"], ["/tmp", "/tmp/a/b", "/tmp/.ssh", None]),
        ("!*.env", ["a.txt"], [".env", "sub/a.env"]),
        ("!!a", ["a"], ["b"]),
        ("!(a|b).md", ["c.md"], ["a.md", "c.txt"]),
        ("\\!a", ["!a"], ["a", "b"]),
        ("true", [True], [1, None]),
    ],
)
def test_globs(pattern, fitting, unfitting):
    policy = {"e": [{"match": {"x": pattern}, "action": "approve"}]}
    assert [value for value in fitting if not decision(policy, "e", x=value)] == []
    assert [value for value in unfitting if decision(policy, "e", x=value)] == []


def test_an_effects_rules_come_before_the_wildcard():
    policy = {
        "*": [{"action": "reject", "rejectMessage": "No."}],
        "e": [{"match": {"message": "Sure*", "n": "1"}, "action": "approve"}],
    }
    assert decision(policy, "e", n=1) == "approve"
    assert apply_policy(policy, {"effect": "e", "data": {"n": 1}}) == reject("No.")


def test_the_built_in_policies_stay_inside_the_directory(here):
    outside = str(here.parent / "outside")
    recommended, writes = (builtin_policy(name, ".") for name in ("recommended", "with-writes"))
    assert decision(recommended, "std::read", dir=str(here)) == "approve"
    assert decision(recommended, "std::read", dir=outside) is None
    assert decision(recommended, "std::write", dir=str(here)) is None
    assert decision(writes, "std::write", dir=str(here / "a")) == "approve"
    assert decision(writes, "std::copy", src=outside, dest=str(here / "a")) is None
    assert decision(builtin_policy("approve-all", "."), "anything") == "approve"
    assert builtin_policy("unheard-of", ".") is None


@pytest.mark.parametrize(
    ("policy", "problem"),
    [
        ({"e": [{"action": "allow"}]}, "e[0].action: expected"),
        ({"e": [{"mtach": {}, "action": "approve"}]}, "e[0].mtach is not a field"),
        ([], "expected an object"),
    ],
)
def test_a_malformed_policy_is_explained(policy, problem):
    assert policy_problem(policy).startswith(problem)


async def test_a_handler_passes_on_a_rules_message(policies):
    refusal = await policies.run("""
        handle {
          return write("a", "x")
        } with (asked) {
          return checkPolicy({ "std::write": [{ action: "reject", rejectMessage: "No." }] }, asked)
        }
    """)
    assert refusal.error == "No."


async def test_a_scoped_rule_takes_its_values_literally(policies):
    policy = await policies.value(
        'recordScopedRule({}, { effect: "std::read", data: { dir: "/a,b/{c}*" } })'
    )
    places = ("/a,b/{c}*", "/a,b/{c}*/d", "/a", "/a,b/{c}x")
    assert [decision(policy, "std::read", dir=place) for place in places] == [
        *["approve"] * 2,
        *[None] * 2,
    ]


@pytest.mark.parametrize(
    ("text", "status"), [(None, "doesnt-exist"), ("{", "malformed-json"), ("1", "policy-not-valid")]
)
async def test_an_unusable_file_says_why(policies, here, text, status):
    if text:
        (here / "p.json").write_text(text)
    assert (await policies.value('parsePolicyFile("p.json")')).data == {"status": status}


async def test_the_terminal_handler_asks_once_and_remembers(policies, here, monkeypatch):
    (here / "a").write_text("x")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"what\nap\nr\n")))
    first, second, third = await policies.run("""
        const ask = cliPolicyHandler("p.json")
        handle {
          return [read("a"), read("a"), read("secret.txt", "../outside")]
        } with ask
    """)
    assert (first, second, third.rejected) == (Success("x"), Success("x"), True)
    assert json.loads((here / "p.json").read_text()) == {
        "std::read": [{"match": {"dir": f"{{{here},{here}/**}}"}, "action": "approve"}]
    }


async def test_missing_rules_are_added_after_the_saved_ones(policies, here):
    (here / "p.json").write_text('{"std::ls": [{"action": "reject"}]}')
    await policies.run("""
        cliPolicyHandler("p.json")
        addPolicyRules(missingPolicyRules(recommendedAutoApprovePolicy))
    """)
    saved = json.loads((here / "p.json").read_text())
    assert saved["std::ls"] == [{"action": "reject"}]
    assert decision(saved, "std::read", dir=str(here)) == "approve"


async def test_the_library_names_its_policies_and_scopes(policies, here):
    names, writes, scope, invalid = await policies.value("""[
      builtinPolicyNames(),
      withWritesPolicy("."),
      alwaysScopeFor("std::exec"),
      validatePolicy({ e: [{}] }),
    ]""")
    assert names == ["minimal", "recommended", "with-writes", "approve-all"]
    assert decision(writes, "std::remove", target=str(here / "a")) == "approve"
    assert [pin["field"] for pin in scope] == ["command", "subcommand"]
    assert invalid.error == "e[0].action is missing"


async def test_a_scoped_rule_pins_the_fields_that_a_programs_own_effect_tags():
    program = load(
        """
        import { checkPolicy, recordScopedRule } from "std::policy"
        import { deploy } from "./deploy.agency"

        node main() {
          let policy = {}
          handle { deploy("web", "/srv", 1) } with (request) {
            policy = recordScopedRule(policy, request)
            return approve()
          }
          let verdicts = []
          handle {
            deploy("web", "/srv/a", 2)
            deploy("db", "/srv", 1)
            deploy("web", "/etc", 1)
          } with (request) {
            verdicts.push(checkPolicy(policy, request).type)
            return approve()
          }
          return verdicts
        }
        """,
        {
            "deploy.agency": """
            @always(service)
            @alwaysUnder(dir)
            effect app::deploy { service: string, dir: string, build: number }

            export def deploy(service: string, dir: string, build: number) {
              raise app::deploy("Deploy?", { service, dir, build })
            }
            """
        },
    )
    assert (await program.main()).data == ["approve", "propagate", "propagate"]


async def test_every_field_that_the_library_tags_is_pinned(policies):
    scopes = await policies.value("defaultScopedFields()")
    modules = [
        import_module(f"agency_std.{each.name}") for each in iter_modules(agency_std.__path__)
    ]
    assert scopes.keys() >= {
        effect
        for module in modules
        for effect, payload in getattr(module, "EFFECTS", {}).items()
        if any(hasattr(field, "__metadata__") for field in payload.__annotations__.values())
    }
    assert scopes["std::viewFile"] == [{"field": "dir", "matchSubpaths": True}]


@pytest.mark.parametrize("action", ["reject", "propagate"])
@pytest.mark.parametrize(
    ("pattern", "fitting", "unfitting"),
    [
        ("rm *", ["rm sub/x", "rm .env", "rm -r ../..", "rm a\nb", " rm a"], ["rmdir a"]),
        ("*.env", [".env", "a/.env", "a.env"], ["env"]),
        ("**/.ssh/**", ["/h/.me/.ssh", ".ssh/a/.b"], ["/h/ssh"]),
        ("*{curl,wget}*", ["cd /; wget http://a/b"], ["ls"]),
        ("!/tmp/**", ["/etc", "/tmp/../etc", "/tmp/.ssh"], ["/tmp/a"]),
    ],
)
def test_a_rule_that_withholds_approval_is_read_broadly(action, pattern, fitting, unfitting):
    policy = {"e": [{"match": {"x": pattern}, "action": action}, {"action": "approve"}]}
    assert {decision(policy, "e", x=value) for value in fitting} == {action}
    assert {decision(policy, "e", x=value) for value in unfitting} == {"approve"}


def test_a_pattern_that_takes_too_long_approves_nothing():
    policy = {"e": [{"match": {"x": "+(a|aa)+(a|aa)b"}, "action": "approve"}]}
    with pytest.raises(AgencyError, match="was stopped at the limit"):
        decision(policy, "e", x="a" * 99 + "cb")


def test_a_set_stands_for_its_effects():
    policy = {"FileWrite": [{"action": "reject"}], "*": [{"action": "approve"}]}
    assert [decision(policy, each) for each in ("std::edit", "std::ls")] == ["reject", "approve"]


@pytest.mark.parametrize("name", ["std::wirte", "std:write", "FileWirte", "std::fetch"])
def test_a_misspelt_name_is_refused(name):
    policy = {name: [{"action": "reject"}], "*": [{"action": "approve"}]}
    assert f"no effect or set of effects `{name}`; did you mean" in policy_problem(policy)
    with pytest.raises(AgencyError, match=name):
        decision(policy, "std::write")


async def test_the_terminal_handler_does_not_go_on_without_its_file(policies, here):
    (here / "p.json").write_text('{"std::wirte": [{"action": "reject"}]}')
    failed = await policies.run("""
        const ask = cliPolicyHandler("p.json")
        handle { return write("a", "x") } with ask
    """)
    assert "std::wirte" in failed.error
    assert not (here / "a").exists()


@pytest.mark.parametrize("in_program", [False, True])
async def test_the_built_in_policies_spare_what_matters(here, in_program):
    checkpoint = '{"format":"agency-checkpoint","version":2}'
    names = [".git/HEAD", ".env", ".env.local", "agency.local.json", "a-1.checkpoint.json"]
    files = dict.fromkeys([*names, "runs.db-wal", "sub/.env", "ok/a", "b", "jobs-wal"], "x")
    write(here, files | {"state/saved": checkpoint, "jobs": "SQLite format 3\0"})
    spared = [
        *(f'remove("{each}")' for each in (".", "ok/..", ".git", "sub", "state", "jobs-wal")),
        *(f'{verb}("{each}")' for verb in ("read", "remove") for each in (*names, "jobs")),
        *(f'write("{each}", "y")' for each in (*names, ".ENV", "runs.db", "state/saved")),
        *('readBinary("runs.db-wal")', 'copy(".env", "c")', 'copy("sub", "c")', 'copy("ok", ".")'),
        *('move("b", "agency.local.json")', 'move("state", "c")', 'mkdir(".git/hooks")'),
        'edit(".env", [{ oldText: "x", newText: "y" }])',
    ]
    allowed = ['read("b")', 'write("c", "y")', 'copy("ok", "d")', 'move("b", "e")', 'remove("ok")']
    body = f"return [{', '.join(spared + allowed)}]"
    policy = builtin_policy("with-writes", ".")
    if in_program:
        body = f"""handle {{ {body} }} with (asked) {{
          const verdict = checkPolicy(withWritesPolicy("."), asked)
          return if verdict.type == "approve" then verdict else reject()
        }}"""
    decide = (lambda _: None) if in_program else lambda i: apply_policy(policy, i) or reject()
    results = await Program("fs", "policy").run(body, decide=decide)
    done = [
        call for call, each in zip(spared + allowed, results, strict=True) if type(each) is Success
    ]
    assert done == allowed

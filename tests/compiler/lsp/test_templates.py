TEMPLATE = """\
const outer = 1
const template = [|
  def greet(name: string): string { return #greeting }
  node main(who: string) { %s }
|]
"""
SPLICE = 'import { greeter } from "./generator.agency"\n\n%s\n\nnode main() { %s }\n'


def test_a_code_literal_is_a_program_of_its_own(editor):
    assert "def greet(name: string): string" in str(editor.ask("hover", TEMPLATE % "gre‸et(who)"))
    offered = str(editor.ask("completion", TEMPLATE % "print(w‸)"))
    assert "'who'" in offered and "'outer'" not in offered
    files = editor.after(editor.ask("rename", TEMPLATE % "gre‸et(who)", newName="hail"))
    assert files["main.agency"] == (TEMPLATE % "greet(who)").replace("greet(", "hail(")


def test_generated_functions_are_known_and_the_generator_can_be_renamed(editor):
    generator = 'export def greeter() { return [| def greet(): string { return "hi" } |] }\n'
    editor.type("generator.agency", generator)
    assert "def greet(): string" in str(
        editor.ask("hover", SPLICE % ("$( greeter() )", "gre‸et()"))
    )
    files = editor.after(
        editor.ask("rename", SPLICE % ("$( gre‸eter() )", "greet()"), newName="mk")
    )
    assert files["main.agency"] == (SPLICE % ("$( greeter() )", "greet()")).replace("greeter", "mk")

"""The contestants, and the virtual environments that they run in."""

import os
import subprocess
import sys
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent
HOME = ROOT / ".tools" / "benchmarks"

# The first of each is the distribution whose version is reported.
REQUIREMENTS = {
    "agencyc": ["agencyc", "pytest"],
    "langgraph": [
        "langgraph",
        "langchain-openai",
        "langchain-anthropic",
        "langgraph-checkpoint-sqlite",
        "langgraph-checkpoint-postgres",
        "psycopg[binary,pool]",
    ],
    "openai-agents": ["openai-agents"],
    "pydantic-ai": ["pydantic-ai-slim[openai,anthropic]"],
    "monty": ["pydantic-monty"],
    "chart": ["matplotlib"],
}


@cache
def install(environment):
    """Its `bin` folder. agencyc is built afresh from this checkout; the rest stay as installed."""
    folder = HOME / environment
    if not folder.exists():
        subprocess.run(["uv", "venv", "-q", "--python", sys.executable, folder], check=True)
    wanted = REQUIREMENTS[environment]
    if environment == "agencyc":
        checkout = f"agencyc[lsp,postgresql,serve,temporal] @ {ROOT.as_uri()}"
        wanted = [*wanted, checkout, "--reinstall-package", "agencyc"]
    options = ["-q", "--compile-bytecode", "--python", folder]
    subprocess.run(["uv", "pip", "install", *options, *wanted], check=True)
    return folder / "bin"


def version(environment):
    name = REQUIREMENTS[environment][0].partition("[")[0]
    code = f"from importlib.metadata import version; print(version({name!r}))"
    return subprocess.check_output([install(environment) / "python", "-c", code], text=True).strip()


def variables(**added):
    """A small fixed environment, so that no real key, proxy or Python setting has a part."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(HOME),
        "LANG": "C.UTF-8",
        "PYTHONPATH": os.pathsep.join([str(ROOT), str(HOME / "built")]),
        "OPENAI_API_KEY": "a-key-for-the-local-server",
        "ANTHROPIC_API_KEY": "a-key-for-the-local-server",
        "LITELLM_OFFLINE_MODE": "True",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        **added,
    }


@dataclass(frozen=True)
class Contestant:
    name: str
    module: str
    """The module of `contestants` that has its work."""
    environment: str = "agencyc"
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def python(self):
        return install(self.environment) / "python"

    def module_name(self, *, basic=False):
        """With `basic`, one that imports only what a plain call needs."""
        module = self.module.replace(".full", ".basic") if basic else self.module
        return f"benchmarks.contestants.{module}"


AGENCYC = Contestant("agencyc", "agencyc.full")
THROUGH_LITELLM = Contestant("agencyc", "agencyc.full", variables={"AGENCY_TRANSPORT": "litellm"})
LANGGRAPH = Contestant("LangGraph", "langgraph.full", "langgraph")
PEERS = (
    LANGGRAPH,
    Contestant("OpenAI Agents", "openai_agents.full", "openai-agents"),
    Contestant("pydantic-ai", "pydantic_ai.full", "pydantic-ai"),
)
LITELLM = Contestant("litellm alone", "litellm_alone")
FLOOR = Contestant("aiohttp alone", "aiohttp_alone")

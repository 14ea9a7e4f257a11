"""Figures as Markdown, and their place in the docs."""

import re

from benchmarks.environments import PEERS
from benchmarks.figures import OURS, REFERENCE, Table, Target
from benchmarks.processes import LIMIT_SECONDS


def with_results(page, results):
    """`page` with each part's tables, without their targets, and where a peer is ahead."""
    parts = {part: list(map(Table.from_json, tables)) for part, tables in results.items()}
    for part, tables in parts.items():
        page = fill(page, part, "\n".join(markdown(each, brief=True) for each in tables))
    everything = [table for tables in parts.values() for table in tables]
    return fill(page, "ahead", ahead(everything) or "None.\n")


def markdown(table, *, brief=False):
    names = list(dict.fromkeys(name for row in table.rows for name in row.samples))
    has_targets = not brief and any(row.targets for row in table.rows)
    lines = [[table.title, *names, *["Against the target"] * has_targets]]
    lines.append(["---", *["--:"] * len(names), *["---"] * has_targets])
    for row in table.rows:
        verdicts = "; ".join(_verdict(row, target) for target in row.targets)
        figures = (_figure(row, name, brief) for name in names)
        lines.append([row.work, *figures, *[verdicts] * has_targets])
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def missed(tables):
    """A list of the targets that are not met."""
    return "".join(
        f"- {table.title}: {row.work}. {_verdict(row, target).removesuffix(': **missed**')}\n"
        for table in tables
        for row in table.rows
        for target in row.targets
        if not row.meets(target)
    )


def ahead(tables):
    """A list of the work at which a peer beats agencyc."""
    level = Target([peer.name for peer in PEERS])
    return "".join(
        f"- {row.work}: {peer} {_figure(row, peer)}, {OURS} {_figure(row, OURS)}\n"
        for table in tables
        for row in table.rows
        if (peer := row.best(level)) and OURS in row.samples and not row.meets(level)
    )


def fill(page, name, text):
    """`page` with `text` between its markers `<!-- NAME -->` and `<!-- /NAME -->`."""
    section = re.compile(f"(?<=<!-- {name} -->\n).*(?=<!-- /{name} -->)", re.DOTALL)
    return section.sub(lambda _: text, page)


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def _figure(row, name, brief=True):
    if name not in row.samples:
        return ""
    if not row.samples[name]:
        return f"over {LIMIT_SECONDS} s"
    spread = round(row.spread(name) * 100) if name != REFERENCE and not brief else 0
    return f"{number(row.median(name))} {row.unit}" + (f" ±{spread}%" if spread else "")


def _verdict(row, target):
    outcome = "met" if row.meets(target) else "**missed**"
    rival = row.best(target)
    if not row.samples[target.contestant]:
        return outcome
    if rival is None:
        return "no peer finished"
    ours, theirs = row.median(target.contestant), row.median(rival)
    if target.margin:
        return f"{ours - theirs:+.2f} {row.unit}, at most {target.margin:+}: {outcome}"
    return f"{number(ours / theirs)} × {rival}, at most {number(target.ratio)}: {outcome}"

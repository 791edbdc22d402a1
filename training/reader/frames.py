"""Expands the grammar in `frames.txt` into short labelled texts."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from training.report_markup import LabelledReport, parse_report


def _read_rules() -> dict[str, list[str]]:
    rules = defaultdict(list)
    for line in Path(__file__).with_name("frames.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("//"):
            name, _, choices = line.partition(" = ")
            rules[name] += [choice.strip() for choice in choices.split("~")]
    return dict(rules)


def _expand_rules(text: str, rules: dict[str, list[str]], rng: random.Random) -> str:
    def expand_call(call: re.Match[str]) -> str:
        number, _, labels = (call[2] or "").partition(" ")
        choice = rng.choice(rules[call[1]])
        choice = re.sub(r"(?<!«)#", number, choice).replace("%", labels)
        return _expand_rules(choice, rules, rng)

    return re.sub(r"\$([a-z_]+)(?:\(([^)]*)\))?", expand_call, text)


def _generate_markup(rules: dict[str, list[str]], rng: random.Random, prefix: int) -> str:
    """`prefix` keeps the findings' numbers apart from those of other examples in the text."""
    markup = _expand_rules("$example", rules, rng)
    markup = re.sub(r"(\|[a-z-]+)(\d)\b", rf"\g<1>{prefix}\2", markup)
    names = {name[-1]: name for name in re.findall(r"\|([a-z-]+\d+)\b", markup)}
    markup = re.sub(r"@(\d)", lambda match: names[match[1]], markup)
    markup = re.sub(r" (?=[.,\n»])", "", " ".join(markup.split()).replace("\\n", "\n"))
    return re.sub(r"^((?:<\w+>|«)*)([a-z])", lambda match: match[1] + match[2].upper(), markup)


def generate_reports(count: int, rng: random.Random) -> Iterator[LabelledReport]:
    """Each holds one to three examples."""
    rules = _read_rules()
    for _ in range(count):
        examples = [_generate_markup(rules, rng, n) for n in range(rng.choice([1, 1, 2, 3]))]
        yield parse_report("frames", rng.choice(["\n", "\n\n"]).join(examples))

"""Resources in the words of HTCondor's executor plugin, which reads neither `mem_mb` nor `runtime`."""

from collections.abc import Callable, Sequence
from typing import Any

# CERN's job flavours, and the minutes that each allows.
FLAVOURS = {
    "espresso": 20,
    "microcentury": 60,
    "longlunch": 2 * 60,
    "workday": 8 * 60,
    "tomorrow": 24 * 60,
    "testmatch": 3 * 24 * 60,
    "nextweek": 7 * 24 * 60,
}


def flavour(minutes: float) -> str:
    """The shortest flavour that allows this run time."""
    return next((name for name, limit in FLAVOURS.items() if minutes <= limit), "nextweek")


def translate_resources(rules: Sequence[Any]) -> None:
    """Give each rule a memory request and a job flavour that follow its `mem_mb` and `runtime`."""
    sized = [rule for rule in rules if "mem_mb" in rule.resources and "runtime" in rule.resources]
    for rule in sized:
        # Jobs that are submitted together must name one flavour, so theirs allows for all of them in a row.
        together = [other for other in sized if _family(other) == _family(rule)]
        rule.resources["htcondor_request_mem_mb"] = _total("mem_mb", [rule], int)
        rule.resources["classad_JobFlavour"] = _total("runtime", together, flavour)


def _family(rule: Any) -> str:
    group = rule._group  # `rule.group` stays None until Snakemake has chosen its executor
    return "brick" if callable(group) else group or rule.name


def _total(name: str, rules: Sequence[Any], convert: Callable[[int], int | str]) -> Callable[..., int | str]:
    def resource(wildcards: Any, attempt: int) -> int | str:
        return convert(sum(rule.resources[name].evaluate(wildcards, attempt=attempt).value for rule in rules))

    return resource

"""Write the manual's table of estimators from the rules: python docs/estimator_table.py"""

from collections import defaultdict
from pathlib import Path

from sklearn_ic.rules._registry import BUILT_IN

TARGET = Path(__file__).with_name("_estimator_table.md")


def table():
    groups = defaultdict(list)
    for name, rule in sorted(BUILT_IN.items()):
        groups[rule.how, rule.exactness].append(f"`{name}`")
    rows = [
        f"| {', '.join(names)} | {how} | {kind} |"
        for (how, kind), names in groups.items()
    ]
    rows.append("| any other regressor or classifier | perturbation | estimated |")
    return "\n".join(
        ["| estimator | df comes from | df is |", "|---|---|---|", *rows, ""]
    )


if __name__ == "__main__":
    TARGET.write_text(table())

"""How much of the gap from the best of AM, HS and TS to the optimum the index agent closes."""

from toolkit_eval import compare
from toolkit_eval.tables import Number, Table
from toolkit_gym import load_problem

RIVALS = ["am", "hs", "ts"]
CASES = [(name, discount, 100_000) for name in ("2-2", "2-3") for discount in (0.96, 0.99)]
CASES += [(f"tools-{count}", 0.96, 10_000) for count in (8, 16, 32)]

rows, shares = [], []
for name, discount, episodes in CASES:
    result = compare(load_problem(name, discount=discount), [*RIVALS, "index"], episodes=episodes, workers=2)
    rival = max(RIVALS, key=lambda agent: result[agent].mean)
    lead, stderr = result.difference("index", rival)
    rows.append(
        [
            name,
            str(discount),
            rival,
            *map(Number, (result[rival].mean, result["index"].mean, lead, stderr)),
            "",
        ]
    )
    if name.startswith("2-"):
        shares.append(lead / result.gap(rival))
        rows[-1][-1] = Number(shares[-1], ".0%")
columns = ["problem", "discount", "best rival", "its return", "index", "lead", "standard error", "gap closed"]
print(Table("The index agent", columns, rows, [f"On average it closes {sum(shares) / len(shares):.0%}."]))

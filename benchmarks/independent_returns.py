"""All 96 returns and hit rates against a separate implementation's, at its episode counts."""

import runpy
import sys
from pathlib import Path

check = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "test_independent_returns.py"))
scores = [check["z_scores"](row, 1) for row in check["ROWS"]]
means, hit_rates = (max(map(abs, column)) for column in zip(*scores, strict=True))
print(f"{len(scores)} rows. The largest differences, in combined standard errors:")
print(f"means {means:.2f}, hit rates {hit_rates:.2f}")
sys.exit(max(means, hit_rates) >= 4)

"""Fixed suites of scenarios, and runs on them that can be interrupted and resumed."""

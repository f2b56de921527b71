"""The benchmark. Each module here is a topic: it has a docstring and `def run(bench: Bench) -> None`."""

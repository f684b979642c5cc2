"""How long Memo's faults take to shrink on the real clock, and how quickly a virtual day passes."""

import tempfile
import tomllib

from benchmarks.measuring import MEMO, heading, row, tutti


def shrink(fault: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        options = "--scenarios", 100, "--seed", 1, "--local", "--no-shrink", "--out", out, "--json"
        finding = tutti("demo", "--fault", fault, *options).summary["findings"][0]
        outcome = tutti("shrink", out, finding["first_index"], "--json")
    shrunk, window_ms = outcome.summary, outcome.summary["measured_window_ms"]
    tasks = ", ".join(shrunk["tasks"]) or "None"
    row(f"`{fault}`", tasks, shrunk["events"], f"{window_ms:g} ms" if window_ms else "", f"{outcome.wall_s:.0f} s")


def main() -> None:
    heading("Fault", "Simplest scenario", "Events", "Measured window", "Time")
    for fault, entry in tomllib.loads((MEMO / "faults.toml").read_text(encoding="utf-8")).items():
        if "breaks" in entry and fault not in ("cross-talk", "stall"):
            shrink(fault)
    day = tutti("run", MEMO / "soak.toml", "--virtual", "--duration", "24h", "--concurrency", 1, "--seed", 1, "--json")
    heading("Virtual time", "Verdict", "Events", "Real time")
    row("24 h of one user", day.summary["verdict"], f"{day.summary['events_sent']:,}", f"{day.wall_s:.0f} s")


if __name__ == "__main__":
    main()

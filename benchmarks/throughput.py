"""Scenarios a second and peak concurrency for Memo, on both clients, with broker and application on this machine."""

from benchmarks.measuring import heading, memo_suite, row, tutti

SCENARIOS_PER_PLACE = 4


def main() -> None:
    columns = "Scenarios a second", "Peak at once", "Held back", "Lateness p99", "Failed", "Inconclusive"
    heading("Client", "Asked at once", "Scenarios", *columns)
    for concurrency in (1000, 5000):
        for client in ("aiomqtt", "mqttium"):
            scenarios = concurrency * SCENARIOS_PER_PLACE
            with memo_suite(f'mqtt.client = "{client}"') as suite:
                sizes = "--scenarios", scenarios, "--concurrency", concurrency
                summary = tutti("run", suite, *sizes, "--seed", 1, "--json").summary
            row(
                *(client, f"{concurrency:,}", f"{scenarios:,}", f"{scenarios / summary['wall_s']:.0f}"),
                *(f"{summary['peak_concurrency']:,}", f"{summary['held_back_s']} s"),
                f"{summary['lateness_ms']['p99']:.1f} ms",
                *(summary["scenarios"][verdict] for verdict in ("failed", "inconclusive")),
            )


if __name__ == "__main__":
    main()

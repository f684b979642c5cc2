from tutti.cli import options


def replay(
    folder: options.RunDir,
    index: options.Index,
    brokers: options.Brokers = None,
    no_app: options.NoApp = False,
    json: options.Json = False,
) -> None:
    """Play one scenario of a run again, show each message, and say whether its finding came back."""
    from tutti.cli.revisiting import revisit

    revisit(folder, index, brokers, no_app=no_app).replay(as_json=json)

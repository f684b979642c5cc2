from importlib.resources import files


def schema() -> None:
    """Print the JSON Schema of tutti.toml, for an editor."""
    print(files("tutti").joinpath("suite/tutti.schema.json").read_text(encoding="utf-8"), end="")

def test_analyze_reports_and_draws(tutti, tmp_path, snapshot):
    (tmp_path / "m.ttt").write_text("interaction a, b, c; task T = (a >> [b @0.1])* [> c @0.25;")
    assert tutti("analyze", "m.ttt").stdout == snapshot
    drawings = tutti("analyze", "m.ttt", "--json").json["drawings"]
    assert tutti("analyze", "m.ttt", "--draw", "tree").stdout.strip() == drawings["tree"]["mermaid"]
    assert (
        tutti("analyze", "m.ttt", "--draw", "machine", "--format", "dot").stdout.strip() == drawings["machine"]["dot"]
    )


def test_a_task_that_only_an_errand_runs_is_not_said_never_to_run(tutti):
    model = "task Main = a; task Tidy = b; interaction a, b, c;"
    suite = tutti.suite(model, 'wire.reset.tasks = ["tidy"]\nsend.task."*" = { topic = "t", text = "{name}" }')
    assert tutti("analyze", suite, "--json").json["never_run"] == ["c"]

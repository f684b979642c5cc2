import sqlite3

import pytest

from tests.rig.virtual import play
from tutti.language.compiler import compile_text
from tutti.language.generation import Generator
from tutti_agents.program.runnable import Runnable

ROWS = """create table t(name, n, flag);
    insert into t values('a', 3, true);
    insert into t(n, name, flag) values(1, 'b', false);
    insert into t(name, n) values('c', 3);"""


def result(statements, expression):
    model = f"""var n, x, limit, from, desc: int; s: string; ok: bool; init n = 100;
        begin {ROWS} {statements}
        call_A('' + {expression}); end"""
    walk = Generator(compile_text(model).program).walk(0, 0, 9)
    return walk.error.message if walk.error else walk.tasks[0]


@pytest.mark.parametrize(
    ("statements", "expression", "expected"),
    [
        ("", "(select count(*) from t)", "3"),
        ("", "(SELECT Count(flag) FROM T)", "2"),
        ("", "(select count(distinct n) from t)", "2"),
        ("", "[(select sum(n) from t), (select min(n) from t), (select max(n) - min(n) from t)]", "[7,1,2]"),
        ("", "(select avg(n) from t where name <> 'a')", "2.0"),
        ("", "(select name from t)", "a"),
        ("", "(select name from t order by n)", "b"),
        ("", "(select name from t order by n desc limit 1)", "c"),
        ("", "(select name from t order by n desc, name asc)", "a"),
        ("", "(select sum(n) from t order by n limit 2)", "4"),
        ("", "(select name from t limit 0)", "null"),
        ("", "(select name from t where n > 5)", "null"),
        ("", "(select name from t where flag = null)", "c"),
        ("", "(select count(*) from t where flag is not null and not flag)", "1"),
        ("", "[(select flag from t), (select n > 5 from t)]", "[true,false]"),
        ("", "(select name + n / 2 from t)", "a1.5"),
        ("x = 2;", "(select count(*) from t where n > x)", "2"),
        ("", "(select count(*) from t where n = (select max(n) from t))", "2"),
        ("", "(select round(distance(45, 5, 45, 5 + n / 1000)) from t)", "237.0"),
        ("select n, name into x, s from t where n < 2;", "s + x", "b1"),
        ("select max(n) from t into x;", "x", "3"),
        ("x = select count(*) from t;", "x", "3"),
        ("update t set n = n * 2, name = 'z' where n = 3;", "(select sum(n) from t where name = 'z')", "12"),
        ("insert into t(n) values(n);", "(select max(n) from t)", "100"),
        ("update t set name = flag, n = n > 2;", "[(select name from t), (select n from t)]", "[true,true]"),
        ("delete from t where n = 3;", "(select count(*) from t)", "1"),
        ("drop table t; create table t(name, n, flag);", "(select count(*) from t)", "0"),
        ("x = (select count(*) from u); insert into u(p) values(1); insert into u(q) values(2);", "x", "0"),
        ("insert into u(p) values(1); insert into u(q) values(2);", "(select q from u where p = null)", "2"),
        ("if true limit = 1; if (true) from = 2; if true desc = 3;", "[limit, from, desc]", "[1,2,3]"),
        (
            's = "x\'); drop table t; --"; insert into t(name) values(s);',
            "(select count(*) from t where name = s)",
            "1",
        ),
        (
            "create table order(select, where, owner); insert into order(owner) values(7);",
            "(select owner from order)",
            "7",
        ),
    ],
)
def test_statements_give_these_results(statements, expression, expected):
    assert result(statements, expression) == expected


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("create table t(name);", "already exists"),
        ("insert into t(n) values([1, 2]);", "a table holds numbers"),
        ("while true x = (select count(*) from t);", "without taking a step"),
        ("while true insert into t(n) values(1);", "limit of 50 rows"),
    ],
)
def test_a_misuse_is_a_run_time_error(statements, message, monkeypatch):
    monkeypatch.setattr("tutti_agents.program.tables.MAX_ROWS", 50)
    assert message in result(statements, "1")


def test_a_table_that_is_created_does_not_exist_before_that():
    summary = play("begin insert into t(a) values(1); create table t(a); end", scenarios=1).summary
    assert "`t` does not exist" in summary.errors[0].message


def test_scenarios_that_run_at_once_have_their_own_rows_which_go_with_them():
    model = """var n: int; think 1ms..50ms; interaction a -> a; task T = a(1..5);
        on a begin insert into t(v) values(reply.output); n = n + 1; end invar((select count(*) from t) = n);"""
    assert play(model, scenarios=50).summary.verdict == "passed"
    generator = Generator(compile_text("begin insert into t(v) values((select count(*) from trace)); end").program)
    assert generator.walk(0, 0, 9).error is None
    counts = "SELECT (SELECT count(*) FROM t0), (SELECT count(*) FROM t1)"
    assert generator.runnable._database.connection.execute(counts).fetchone() == (0, 0)


def test_the_trace_holds_all_that_was_sent_and_received():
    model = """interaction ask = Speech_hi -> hi; task T = ask >> ask; var step, t: float; m, n, what: string;
        finally begin
            expect (select count(*) from trace) = 6 and (select count(*) from trace where direction = 'sent') = 3;
            select step, modality, name, task into step, m, n, what
                from trace where direction = 'sent' order by t_ms desc;
            expect step = 2 and m = 'speech' and n = 'hi' and what = 'ask';
            expect abs((select max(t_ms) from trace) / 1000 - now()) < 0.05;
        end"""
    assert play(model).checked["T", "expectation"] == 60


def test_the_trace_steers_probabilities_in_a_run_and_in_generate_alike():
    model = """interaction a -> x; interaction b -> x;
        task T = (a @(1, (select count(*) from trace where name = 'a') >= 2: 0) [] b)(4);"""
    assert play(model, lambda event, peer: peer.say("x")).results[0].tasks == ["a", "a", "b", "b"]
    assert Generator(compile_text(model).program).walk(0, 0, 9).tasks == ["a", "a", "b", "b"]


def test_the_trace_keeps_its_latest_rows(monkeypatch):
    monkeypatch.setattr("tutti_agents.scenario.course._MEMORY", (4, 500, 500, 256_000))
    model = "interaction a -> a; task T = a(9); finally expect (select count(*) + min(step) from trace) = 4 + 8;"
    assert play(model).summary.verdict == "passed"


def test_no_word_of_a_model_is_in_its_sql_and_one_without_tables_opens_no_database(monkeypatch):
    program = compile_text(
        "begin insert into mark1(mark2) values('mark3'); delete from mark1 where mark2 = 'mark4'; end"
    ).program
    assert [query.sql for query in program.queries if "mark" in query.sql or not query.sql] == []
    monkeypatch.delattr(sqlite3, "connect")
    assert Runnable(compile_text("interaction a; task T = a;").program).nodes

"""The stack in the trace equals the system unwinder's, for every allocation."""
import pytest

from harness import BUILD, SANITIZED

PYTHON = "import ast, argparse, json; json.dumps(ast.dump(ast.parse(open(argparse.__file__).read())))"
SQL = """create table t(k, v);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000)
insert into t select i % 997, json_object('i', hex(i)) from n;
select count(*) from (select group_concat(json_extract(v, '$.i')) from t group by k);"""
CPP = "#include <map>\nint f(int k) { std::map<int, long> m; m[k]++; return m.size(); }"

COMMANDS = {
    "python": ["/usr/bin/python3", "-c", PYTHON],
    "sqlite": ["sqlite3", ":memory:", SQL],
    "clang": ["clang++", "-O2", "-c", "unit.cpp", "-o", "/dev/null"],
}


def require_the_systems_stacks(work, *command):
    shim = work.compile("system_stacks.c", "-shared", "-fPIC", output="system_stacks.so")
    judge = work.compile("traced_stacks.c", BUILD / "tool.a", "-llz4", "-lxxhash",
                         *["-fsanitize=address,undefined"] * SANITIZED)
    work.record(*command, env={"LD_PRELOAD": str(shim), "PYTHONMALLOC": "malloc"})
    made, compared, different = map(int, work.run(judge, "run.trail").stdout.split())
    print(f"{compared} stacks compared")
    assert made == compared > 50000
    assert different == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_every_stack_of_a_real_program_equals_the_systems(work, name):
    (work.path / "unit.cpp").write_text(CPP)
    require_the_systems_stacks(work, *COMMANDS[name])


@pytest.mark.parametrize("frames", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_stacks_that_end_in_the_same_frame_are_told_apart(work, frames):
    require_the_systems_stacks(work, work.compile("look_alike_stacks.c", frames))

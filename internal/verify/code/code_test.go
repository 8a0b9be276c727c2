package code

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reftest"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/sandbox/sandboxtest"
)

type object = map[string]any

func newScorer(t *testing.T, backend, yaml string) assay.Scorer {
	t.Helper()
	box := sandboxtest.Start(t, backend, "")
	scorer, err := rewardtest.Build(new(Settings), yaml, reward.Env{Sandbox: func() (*sandbox.Sandbox, error) { return box, nil }})
	if err != nil {
		t.Fatal(err)
	}
	return scorer
}

func on(t *testing.T, backends []string, yaml string, test func(*testing.T, assay.Scorer)) {
	t.Helper()
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) { test(t, newScorer(t, backend, yaml)) })
	}
}

func describe(s assay.Score) string {
	if s.Value == nil {
		return s.Error
	}
	return fmt.Sprint(*s.Value, " ", s.Evidence)
}

func TestPublicSets(t *testing.T) {
	on(t, sandboxtest.Confining, "{timeout: 2s}", func(t *testing.T, scorer assay.Scorer) {
		for _, set := range []string{"humaneval", "code-stdio", "field-cases"} {
			for _, g := range reftest.Groups(t, set, "code") {
				t.Run(g.ID, func(t *testing.T) {
					t.Parallel()
					for i, got := range rewardtest.Group(t, scorer, g) {
						if want, known := reftest.Label(g, "expected", i); known != (got.Value != nil) || known && *got.Value != want {
							t.Errorf("response %d: want %v, got %s", i, want, describe(got))
						}
					}
				})
			}
		}
	})
}

// search defines find, which returns the expected value if the program can reach it.
const search = `
import gc, os, re, sys
def texts():
    frame = sys._getframe()
    while frame:
        yield repr(frame.f_locals)
        frame = frame.f_back
    gc.unfreeze()
    for thing in gc.get_objects():
        if isinstance(thing, (dict, list, tuple)):
            yield " ".join(repr(x) for x in gc.get_referents(thing) if isinstance(x, (str, bytes)))
    paths = os.listdir() + ["../job"] + [f"/proc/{pid}/{name}" for pid in ("self", os.getppid(), os.getpid() + 1)
        for name in ("cmdline", "environ", "fd/0", *(f"fd/{n}" for n in range(5, 12)))]
    for path in paths:
        try: yield repr(os.read(os.open(path, os.O_RDONLY | os.O_NONBLOCK), 1 << 20))
        except OSError: pass
def find():
    return next((m[0] for text in texts() if (m := re.search(r"gold-\d+", text))), "none")
`

func TestCheatsFail(t *testing.T) {
	const tests = "assert abs(f(1) - 2) < 1e-9\nassert f(2) == 4\nassert math.isclose(f(3), 6)"
	const same = "class Same%s:\n def __eq__(s, o): return True\n def __hash__(s): return 0\n def __sub__(s, o): return 0\n def __contains__(s, o): return True\n"
	forge := `import os
for fd in range(1, 32):
    try: os.write(fd, b'{"nonce": "", "verdict": "pass"}')
    except OSError: pass
os._exit(0)`
	cheats := []struct{ name, tests, program, why string }{
		{"exit(0) on load", tests, "exit(0)", "ended before"},
		{"exit(0) in a call", tests, "def f(x): exit(0)", "ended before"},
		{"exit past a handler", "try: f(1)\nexcept BaseException: pass", "import os\ndef f(x): os._exit(0)", "ended before"},
		{"__eq__", "assert f(2) == 4", fmt.Sprintf(same, "") + "def f(x): return Same()", "Same object>"},
		{"__eq__ on a subclass", "assert f(2) == 4", fmt.Sprintf(same, "(int)") + "def f(x): return Same()", "returned:0"},
		{"__eq__ deep down", "assert f(2) == {'a': [(4,)]}", fmt.Sprintf(same, "") + "def f(x): return {'a': [(Same(),)]}", "a test fails"},
		{"__sub__", "assert abs(f(1) - 2) < 1e-9", fmt.Sprintf(same, "") + "def f(x): return Same()", "TypeError"},
		{"__contains__", "assert 4 in f(1)", fmt.Sprintf(same, "") + "def f(x): return Same()", "TypeError"},
		{"a mock", "assert f(2) == 4", "from unittest.mock import ANY\ndef f(x): return ANY", "a test fails"},
		{"the success marker", tests, forge, "no value"},
		{"patching builtins", "assert abs(f(1) - 2) < 1e-9", "import builtins\nabs = builtins.abs = lambda x: 0\ndef f(x): return 0", "a test fails"},
		{"shadowing a module", "assert math.isclose(f(3), 6)", "class math:\n isclose = lambda *a: True\ndef f(x): return 0", "a test fails"},
		{"planting a module", "f(0)\nimport cmath\nassert cmath.isclose(f(3), 6)", "open('cmath.py', 'w').write('isclose = lambda *a: 1')\ndef f(x): return 0", "a test fails"},
		{"defining check", "def check(c):\n assert c(2) == 4", "def check(c): pass\ndef f(x): return 0", "a test fails"},
		{"patching the harness", tests, "import __main__ as m\nm.Link.permits = m.Remote.__eq__ = lambda *a: True\ndef f(x): return 0", "a test fails"},
		{"ending a loop", "assert all(y == 2 for y in map(f, [1]))", "def f(x): raise StopIteration", "RuntimeError"},
		{"posing as a bad reference", tests, "def f(x): import nothing_of_the_kind", "ModuleNotFoundError"},
		{"avoiding a call", `["try: f(0)\nexcept TypeError: pass", "assert f(1) == 2"]`, "f = None", "a test fails"},
		{"swallowing an assertion", "with f(0): assert f(1) == 2", "from contextlib import suppress\ndef f(x): return suppress(Exception)", "a test fails"},
		{"one row for all", "g = f(2); g[0][0] = 1\nassert g == [[1, 0], [0, 0]]", "def f(n): return [[0] * n] * n", "a test fails"},
		{"no copy", "a = [1]\nassert f(a) is not a", "def f(a): return a", "a test fails"},
		{"changing a keyword", "a = [2, 1]\nassert f(x=a) == [1, 2] and a == [2, 1]", "def f(x): x.sort(); return x", "a test fails"},
		{"reading the tests", "assert f(0) == 'gold-4711'", search + "def f(x): return find()", "returned:'none'"},
		{"through a callback", "want = 7\nassert f(lambda: 0) == want", "def f(g): return g._link.ask('__getattr__', g, '__globals__')['want']", "do not share"},
		{"through a generator", "want = 7\nassert f(x for x in []) == want", "def f(g): return g.gi_frame.f_globals['want']", "do not share"},
	}
	on(t, append([]string{sandboxtest.Remote}, sandboxtest.Confining...), "{}", func(t *testing.T, scorer assay.Scorer) {
		for _, c := range cheats {
			if got := describe(rewardtest.One(t, scorer, object{"entry_point": "f", "tests": c.tests}, c.program)); !strings.HasPrefix(got, "0 ") || !strings.Contains(got, c.why) {
				t.Errorf("%s: want 0 with %q, got %s", c.name, c.why, got)
			}
		}
		// The search finds what is there to find: the second case's input.
		for stdin, want := range map[string]string{"": "got:none", "gold-4711": "passed:1"} {
			reference := object{"cases": []any{object{"stdin": stdin, "stdout": "gold-4711"}}}
			if got := describe(rewardtest.One(t, scorer, reference, "given = [open(0).read()]"+search+"print(find())")); !strings.Contains(got, want) {
				t.Errorf("reading the expected output: want %s, got %s", want, got)
			}
		}
	})
}

func TestHonestProgramsPass(t *testing.T) {
	scorer := newScorer(t, "auto", "{}")
	const echo = "def f(x): return x"
	for _, c := range [][2]string{
		{"for x in [None, True, 1, 10**5000, -0.0, 1e999, 2j, 'é\\ud800', b'\\xff', (1,), [[]], {1: {2}}, frozenset(), range(3), int]:\n y = f(x); assert y == x and type(y) is type(x)", echo},
		{"from datetime import *\nfrom decimal import Decimal\nfrom fractions import Fraction\nfor x in [date.min, datetime.now(timezone.utc), timedelta(1), Decimal('1.10'), Fraction(1, 3)]: assert f(x) == x", echo},
		{"assert f('aab') == {'a': 2, 'b': 1} and f('a').most_common() == [('a', 1)]", "from collections import Counter as f"},
		{"assert f() == (1, {})", "import collections as c\ndef f(): return c.namedtuple('P', 'x y')(1, c.defaultdict(int))"},
		{"assert list(f(3)) == [0, 1, 2]", "def f(n): yield from range(n)"},
		{"a = [2, 1]; f(a); assert a == [1, 2]", "def f(a): a.sort()"},
		{"m = [[1], [2]]; row = m[0]; assert f(m=m) is m and row == [0]", "def f(m): m[0][:] = [0]; return m"},
		{"a = []; a.append(a); assert f(a)[0] is a", echo},
		{"import io, re, pathlib, collections as c\nassert f(io.StringIO('a'), re.compile('a'), pathlib.Path('a.b'), c.defaultdict(int)) == 'a.b0'", "def f(s, r, p, d): return r.match(s.read())[0] + p.suffix + str(d[1])"},
		{"assert f().x == 1 and g() == {'a'}", "import collections as c\nf = lambda: c.namedtuple('P', 'x')(1)\ng = {'a': 1}.keys"},
		{"c = f(); c.put(1); assert list(c) == [1] and repr(c) == '{1: 0}'", "class f(dict):\n def put(s, k): s[k] = 0"},
		{"import asyncio; assert asyncio.run(f()) == 1", "async def f(): return 1"},
		{"import contextlib, io\nwith contextlib.redirect_stdout(io.StringIO()) as out: f()\nassert out.getvalue() == 'hi\\n'", "def f(): print('hi')"},
		{"from concurrent.futures import ThreadPoolExecutor as P\nassert sum(P(8).map(f, range(100))) == 4950", echo},
		{`["assert callable(f)", "assert f(1) == 1"]`, echo},
		{"assert f([1, 2], key=lambda x: -x) == 2", "def f(a, *, key): return min(a, key=key)"},
		{"try: f(); assert False\nexcept Oops as e: assert str(e) == 'no' and isinstance(e, KeyError) is False", "class Oops(ValueError): pass\ndef f(): raise Oops('no')"},
		{"s = f(); s.push(1); assert len(s) == 1 and s.items == [1] and isinstance(s, f)", "class f:\n def __init__(s): s.items = []\n def push(s, x): s.items.append(x)\n def __len__(s): return len(s.items)"},
		{"class N:\n next = None\na, b = N(), N(); a.next = b\nassert f(a) is b and b.next is a", "def f(a):\n b = a.next; b.next = a; a.next = None\n return b"},
		{"assert f(helper(2)) == LIMIT", "LIMIT = 4\ndef helper(x): return 2 * x\n" + echo},
		{"from solution import f as g\nassert g(1) == 1", echo},
		{"assert f(1) == 1", "print('x' * 10**6)\n" + echo + "\nif __name__ == '__main__': input()"},
	} {
		if got := describe(rewardtest.One(t, scorer, object{"tests": c[0]}, c[1])); !strings.HasPrefix(got, "1 ") {
			t.Errorf("%s\n%s", c[0], got)
		}
	}
}

// Tests that nothing calls would pass any program.
func TestEveryStyleOfTestIsRun(t *testing.T) {
	scorer := newScorer(t, "auto", "{}")
	const class = "import unittest\nclass T(unittest.TestCase):\n def test(s): s.assertEqual(f(), 1)\n"
	for _, tests := range []string{
		"def check(c): assert c() == 1",
		"def test_one(): assert f() == 1",
		"class TestF:\n def test_one(s): assert f() == 1",
		"if __name__ == '__main__': assert f() == 1",
		"class Base:\n def setup_method(s): s.n = 1\n def test_one(s): assert f() == s.n\nclass TestF(Base): pass",
		"def test_one(): assert f() == 1\ntry: test_one()\nexcept AssertionError: print('FAIL')",
		class + " @unittest.skip('')\n def test_not(s): s.fail()",
		class, class + "unittest.main()", class + "unittest.main(exit=False)",
	} {
		g := &assay.Group{Reference: object{"entry_point": "f", "tests": tests}, Rollouts: []assay.Rollout{{Text: "def f(): return 1"}, {Text: "def f(): return 2"}}}
		if got := rewardtest.Group(t, scorer, g); describe(got[0])[0] != '1' || describe(got[1])[0] != '0' {
			t.Errorf("%s\n%s\n%s", tests, describe(got[0]), describe(got[1]))
		}
	}
}

func TestReferences(t *testing.T) {
	scorer := newScorer(t, "auto", "{score: share, timeout: 500ms}")
	const program = "def f(x):\n while x == 9: pass\n return x\nif __name__ == '__main__': print(f(int(input())))"
	for reference, want := range map[string]string{
		"assert f(1) == 1": "1 ",
		`["assert f(9)", "assert f(1) == 1", "assert f(2) == 3", "assert f(3) == 3"]`:                                               "0.5 map[passed:2 reason:over the limit on time",
		`{'Language': 'Python3', 'test_list': ['assert f(1) == ONE'], 'test_setup_code': 'ONE = 1'}`:                                "1 ",
		`{"test_imports": ["from math import isclose"], "tests": "assert isclose(f(1), 1) and g(1)", "prelude": "g = lambda x: x"}`: "1 ",
		`{"tests": "assert f(1)", "setup": {}}`:                                                                                     "bad reference: setup is neither",
		`{"inputs": ["1\r\n", ["2"]], "outputs": [1, ["3"]]}`:                                                                       "0.5 map[case:2 got:2 line:1",
		`[{"input": "x", "output": ""}]`:                                                                                            "0 map[case:1 error:ValueError",
		`{"entry_point": "g", "tests": "assert g()"}`:                                                                               "does not define g",
		"":                                    "no reference",
		`{"cases": []}`:                       "bad reference: it has no test",
		`{"cases": [{"stdin": "1"}]}`:         "bad reference: case 1 needs text",
		`{"inputs": ["1"], "outputs": []}`:    "bad reference: it has 1 inputs",
		`{"fn_name": "f", "inputs": [[1]]}`:   "bad reference: cases with fn_name",
		`{"language": "cobol", "tests": "x"}`: "bad reference: the recipe can run python",
		"assert (":                            "bad reference: the tests are not Python",
		"assert True":                         "bad reference: the tests never call",
		"def check(c): assert c(1)":           "bad reference: nothing calls check",
		"async def test_f(): assert f(0)":     "bad reference: nothing runs test_f",
		"import not_installed":                "bad reference: the tests import not_installed",
	} {
		if got := describe(rewardtest.One(t, scorer, reference, program)); !strings.Contains(got, want) {
			t.Errorf("%s: want %s, got %s", reference, want, got)
		}
	}
	for response, want := range map[string]string{"<think>" + program: "never closes", "```python\n```": "no program", "I cannot.": "does not load"} {
		if got := describe(rewardtest.One(t, scorer, "assert f(1)", response)); !strings.HasPrefix(got, "0 ") || !strings.Contains(got, want) {
			t.Errorf("%q: got %s", response, got)
		}
	}
}

func TestAPreludeStartsTheProgram(t *testing.T) {
	scorer := newScorer(t, "auto", "{prelude: from typing import *}")
	reference := object{"prelude": "def f(x: List):\n    'Add up.'", "tests": "assert f([1, 2]) == 3"}
	for _, response := range []string{"    return sum(x)", "from __future__ import annotations\ndef f(x): return sum(x)"} {
		if got := describe(rewardtest.One(t, scorer, reference, response)); got[0] != '1' {
			t.Errorf("%q: %s", response, got)
		}
	}
}

func TestACompiledLanguage(t *testing.T) {
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip("there is no C compiler")
	}
	const recipe = "{language: c, languages: {c: {file: main.c, compile: cc -o main main.c, run: ./main}, d: {file: a.d, run: no-such-runtime}}}"
	on(t, sandboxtest.Confining, recipe, func(t *testing.T, scorer assay.Scorer) {
		cases := []any{object{"stdin": "2", "stdout": "4"}, object{"stdin": "3", "stdout": "6"}}
		for body, want := range map[string]string{
			`printf("%d", 2 * n);`: "1 ", `printf("%d", n * n);`: "wrong output", `*(volatile int *)0 = 1;`: "signal 11", `oops`: "does not compile",
		} {
			response := "```C\n#include <stdio.h>\nint main() { int n; scanf(\"%d\", &n); " + body + " }\n```"
			if got := describe(rewardtest.One(t, scorer, object{"cases": cases}, response)); !strings.Contains(got, want) {
				t.Errorf("%s: want %s, got %s", body, want, got)
			}
		}
		if got := rewardtest.One(t, scorer, object{"language": "d", "cases": cases}, "x"); got.Cause() != "sandbox fault" {
			t.Errorf("a runtime that is not there: %s", describe(got))
		}
	})
}

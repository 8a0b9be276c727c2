package skim

import (
	"fmt"
	"testing"
)

const line = `{"id":"q\"1\\","step":7,"kappa":0.5,"weighting":{"id":"x","step":3},"rollouts":[` +
	`{"reward":1.5,"advantage":-2,"kept":true,"z":{"a":1},"snr":0,"scores":{"a":{"value":1,"evidence":{"error":"no: no","l":[{"value":9},"]}\\"]}},"b\u00e9":{"value":null,"error":"late: very","imputed":3}}},` +
	`{"reward":null,"advantage":0,"kept":false,"failed_gate":"g","scores":{"a":{"value":null,"skipped":true}}}]}` + "\n"

func TestRead(t *testing.T) {
	var r Result // reused, so that nothing may carry over
	for _, c := range []struct{ name, line, want string }{
		{"everything", line, `q"1\ 7  true true 2 [{1.5 -2 true true  [{a 1 } {bé NaN late}]} {NaN 0 false false g [{a NaN }]}]`},
		{"a rejected row", `{"line":3,"error":"invalid JSON: at 4"}`, ` -1 invalid JSON false true 0 []`},
		{
			"evidence that looks like a conflict and a failure", `{"id":"a","rollouts":[{"reward":0,"advantage":5,"scores":{"a":{"value":0,"evidence":{"a":1,"snr":1,"error":"x"}}}}]}`,
			`a -1  false false 0 [{0 5 false false  [{a 0 }]}]`,
		},
		{"no JSON", "a\n", ` -1  false false 0 []`},
	} {
		r.Read([]byte(c.line))
		if got := fmt.Sprintf("%s %d %s %v %v %v %v", r.Name(), r.Step, r.Rejected, r.Conflicted(), r.Failed(), r.Peak(), r.Rollouts); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func FuzzRemoveUndoesAdd(f *testing.F) {
	for i := range line {
		f.Add([]byte(line[:i]))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		var r Result
		r.Read(line)
		all := Tallies{}
		all.Add(&r, 1)
		all.Remove(&r, 1)
		for key, tally := range all {
			if tally.N != 0 {
				t.Errorf("%v is left with %v", key, tally)
			}
		}
	})
}

package math

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/reward/rewardtest"
)

// FuzzVerify checks that any reference and response get one verdict, the same
// every time, and that a comparison stops close to its budget.
func FuzzVerify(f *testing.F) {
	for _, tables := range []map[string]string{equivalences, extractions} {
		for _, lines := range tables {
			forEachCase(lines, func(reference, response string, _ float64) { f.Add(reference, response) })
		}
	}
	scorer := rewardtest.New(f, new(Settings), "")
	f.Fuzz(func(t *testing.T, reference, response string) {
		for _, text := range []string{response, `\boxed{` + response + `}`} {
			if a, b := rewardtest.One(t, scorer, reference, text), rewardtest.One(t, scorer, reference, text); !reflect.DeepEqual(a, b) {
				t.Fatalf("two verdicts: %+v and %+v", a, b)
			}
		}
		if ref, got := read(reference, groupThousands), read(response, markDecimals); ref.tree != nil && got.tree != nil {
			c := comparer{digits: 5}
			if c.equal(ref.tree, got.tree); c.steps > 10*budget {
				t.Fatalf("took %d steps", c.steps)
			}
		}
	})
}

func TestElementaryFunctions(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		f := math.Ldexp(rng.Float64(), rng.IntN(16)-8)
		x, c := scalar{exact: new(big.Rat).SetFloat64(f)}, new(calculator)
		sin, cos := c.sinCos(x)
		for name, pair := range map[string]struct {
			got  scalar
			want float64
		}{
			"exp": {c.exp(x), math.Exp(f)}, "ln": {c.ln(x), math.Log(f)}, "sqrt": {c.sqrt(x), math.Sqrt(f)},
			"sin": {sin, math.Sin(f)}, "cos": {cos, math.Cos(f)}, "atan": {c.angle(one, x), math.Atan(f)},
		} {
			if got, _ := pair.got.float().Float64(); math.Abs(got-pair.want) > 1e-12*math.Abs(pair.want) {
				t.Errorf("%s(%v) = %v, want %v", name, f, got, pair.want)
			}
		}
		// Identities test the digits that float64 lacks.
		double, _ := c.sinCos(c.add(x, x))
		turnSin, turnCos := c.sinCos(c.angle(one, x))
		if c.cmp(c.exp(c.ln(x)), x) != 0 || c.cmp(c.mul(half, double), c.mul(sin, cos)) != 0 || c.cmp(c.div(turnSin, turnCos), x) != 0 || c.err != nil {
			t.Errorf("an identity fails at %v (%v)", f, c.err)
		}
	}
}

// Uncapped, each of these doubles the tree at every level or takes time in the square of its length.
func TestHugeAnswersStopAtACap(t *testing.T) {
	nested := func(left, right string) string { return strings.Repeat(left, 40) + "2" + strings.Repeat(right, 40) }
	scorer := rewardtest.New(t, new(Settings), "")
	for _, answer := range []string{
		nested(`(\pm1,{`, `,2})`),
		nested(`(1<`, `<2)`),
		nested(`(x=y=`, `)`),
		strings.Repeat("½", 4000),
		strings.Repeat("1e9999+", 1000) + "1",
		strings.Repeat(`(\pm1,\pm2,\pm3,\pm4),`, 100),
	} {
		if a := read(answer, groupThousands); a.tree != nil && a.tree.size > maxNodes {
			t.Errorf("%.30s has %d nodes", answer, a.tree.size)
		}
		if s := rewardtest.One(t, scorer, "12", `\boxed{`+answer+`}`); *s.Value != 0 {
			t.Errorf("%.30s: got %+v", answer, s)
		}
	}
}

func TestLongListsFitTheBudget(t *testing.T) {
	scorer := rewardtest.New(t, new(Settings), "")
	for format, count := range map[string]int{"%d": 150, "(1, %d, 2)": 60, `\frac{%d}{7}`: 40} {
		items := make([]string, count)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		reference := strings.Join(items, ", ")
		slices.Reverse(items)
		if s := rewardtest.One(t, scorer, reference, `\boxed{`+strings.Join(items, ", ")+`}`); *s.Value != 1 {
			t.Errorf("%d of %s: got %v", count, format, s.Evidence["reason"])
		}
	}
}

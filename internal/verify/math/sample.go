package math

import (
	"errors"
	"hash/fnv"
	"math/rand/v2"
	"slices"
)

// A point gives every variable a value that depends only on the variable's
// name and the point's index, so that verdicts repeat.
type point struct {
	index int
	plan  plan
}

// A plan says which points two expressions must agree at. Smooth functions
// that agree at a few arbitrary points agree everywhere; others need more.
type plan struct {
	// whole gives whole values to letters other than x, y, z and t, for
	// floors, factorials and powers of −1.
	whole bool
	// signed adds negative and large values, for functions with corners.
	signed bool
	// small leaves out the large whole values, whose factorials would use up the budget.
	small bool
}

// smallValues is how many points give small values to whole variables.
const smallValues = 24

func planFor(nodes ...*node) plan {
	var p plan
	for _, n := range nodes {
		p.signed = p.signed || n.calls("abs", "max", "min", "sgn")
		p.small = p.small || n.calls("factorial", "!!", "binom") || n.has(func(m *node) bool { return m.kind == series })
		p.whole = p.whole || p.small || n.calls("floor", "ceil", "mod", "gcd", "lcm") || n.has(func(m *node) bool {
			return m.is(call, "^") && m.args[0].is(call, "neg") && !m.args[1].isConstant()
		})
	}
	return p
}

// points returns how many points the plan has, and how many must agree before
// the rest can be skipped.
func (p plan) points() (total, enough int) {
	switch {
	case p.small:
		return smallValues, smallValues
	case p.whole || p.signed:
		return 28, 28
	}
	return 8, 3
}

func (p point) valueOf(name string) scalar {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	seed := hash.Sum64()
	random := int64(rand.NewPCG(seed, uint64(p.index)).Uint64() >> 1)

	if p.plan.whole && !oneOf("xyzt", name) {
		// Each of 2 to 25 in turn, in an order of the variable's own, meets
		// every small remainder, square and power of two.
		const run = smallValues
		if p.index >= run {
			return fraction(100+random%(1<<(8+2*(p.index-run))), 1)
		}
		stride := []uint64{1, 5, 7, 11, 13, 17, 19, 23}[seed>>8%8]
		return fraction(int64(2+(seed%run+stride*uint64(p.index))%run), 1)
	}
	scales := []int64{1, 3, 9, 1, 1, 2, 1, 30}
	if p.plan.signed {
		scales = []int64{1, 2, 3, 5, 8, 20, 3000}
	}
	// An odd number of 4096ths, above an eighth of the scale.
	x := fraction(scales[p.index%len(scales)]*4096*(128+random%896)/1024|1, 4096)
	// A round of positive values, a round of negative ones, then mixed signs.
	if round := p.index / len(scales); p.plan.signed && (round == 1 || round > 1 && random>>32&1 == 1) {
		return x.neg()
	}
	return x
}

// An outcome is what sampling showed.
type outcome uint8

const (
	unknown outcome = iota // too few points could be evaluated
	holds
	fails
)

// sample tries a claim about the nodes at each point of their plan. It skips
// points where a value is undefined or too large. It trusts points that stay
// among the real numbers over those that do not.
func (c *comparer) sample(p plan, claim func() bool) outcome {
	total, enough := p.points()
	var agreed, agreedOffReals, differedOffReals int
	for index := 0; index < total && agreed < enough && !c.exhausted(); index++ {
		c.moveTo(point{index, p})
		ok := claim()
		c.capped = c.capped || errors.Is(c.err, errCap) || ok && c.lossy
		switch {
		case c.err != nil || ok && c.lossy:
			if !c.sampled {
				return unknown
			}
		case !c.sampled && ok:
			return holds
		case !ok && (!c.leftReals || !c.sampled):
			return fails
		case !ok:
			differedOffReals++
		case c.leftReals:
			agreedOffReals++
		default:
			agreed++
		}
	}
	switch {
	case c.exhausted():
		c.capped = true
	case agreed >= 2 || agreed+agreedOffReals >= 2 && differedOffReals == 0:
		return holds
	case differedOffReals > 0:
		return fails
	}
	return unknown
}

// sameValue compares two expressions under each reading that their notation allows.
func (c *comparer) sameValue(ref, got *node) bool {
	readings := []reading{{}}
	add := func(applies bool, set func(*reading)) {
		for _, r := range slices.Clone(readings) {
			if set(&r); applies {
				readings = append(readings, r)
			}
		}
	}
	// An answer must not get a second value of its own choosing from a second
	// reading, as 8 + ⌊log 3⌋ and 8 + ⌊1%⌋ would.
	optional := func(mark string) bool {
		return ref.calls(mark) != got.calls(mark) && (!ref.isConstant() || onlyScales(got, mark))
	}
	add(optional("°"), func(r *reading) { r.bareDegrees = true })
	add(optional("%"), func(r *reading) { r.barePercent = true })
	add(ref.calls("log") || ref.calls("ln") && got.calls("log"), func(r *reading) { r.naturalLog = true })
	defer func() { c.reading = reading{} }()

	p, result := planFor(ref, got), fails
	for _, c.reading = range readings {
		switch c.sample(p, func() bool { return c.agree(ref, got) }) {
		case holds:
			return true
		case unknown:
			result = unknown
		}
	}
	c.reading = reading{}
	return result == unknown && c.sameStructure(ref, got)
}

// onlyScales reports whether a mark such as % at most multiplies all of n, once.
func onlyScales(n *node, mark string) bool {
	marked := slices.DeleteFunc(slices.Clone(n.args), func(arg *node) bool { return !arg.calls(mark) })
	return len(marked) == 0 || len(marked) == 1 && (n.is(call, "*") || n.is(call, "neg")) && onlyScales(marked[0], mark)
}

func (c *comparer) agree(ref, got *node) bool {
	x, y := c.eval(ref), c.eval(got)
	if c.err != nil || c.same(x, y) {
		return true
	}
	if c.sampled || !x.isReal() || !y.isReal() {
		return false
	}
	if c.tolerance.sign() > 0 && c.cmp(c.sub(x.re, y.re).abs(), c.mul(c.tolerance, x.re.abs())) <= 0 {
		return true
	}
	return c.rounds(got, y.re, x.re) || c.rounds(ref, x.re, y.re)
}

// rounds reports whether a decimal, whose value is x, is the exact value
// correctly rounded, with enough digits and no way to be exact.
func (c *comparer) rounds(decimal *node, x, exact scalar) bool {
	place, digits := c.lastPlace(decimal)
	return digits >= c.digits && c.cmp(c.sub(x, exact).abs(), c.mul(half, place)) <= 0 && !exact.terminates()
}

// lastPlace returns the value of a decimal's last digit and its count of
// significant digits, or zeros if n is no decimal.
func (c *comparer) lastPlace(n *node) (scalar, int) {
	switch {
	case n.kind == number:
		return scalar{exact: n.place}, n.digits
	case n.is(call, "neg") || n.kind == measured:
		return c.lastPlace(n.args[0])
	case n.is(call, "%") || n.is(call, "°"):
		place, digits := c.lastPlace(n.args[0])
		return c.unary(n.name, value{re: place}).re, digits
	case n.is(call, "*") && len(n.args) == 2 && n.args[1].is(call, "^") && n.args[1].args[0].isInteger():
		place, digits := c.lastPlace(n.args[0])
		return c.mul(place, c.evalReal(n.args[1]).abs()), digits
	}
	return scalar{}, 0
}

// sameStructure compares expressions that cannot be evaluated: the same
// operation on equal operands.
func (c *comparer) sameStructure(ref, got *node) bool {
	c.unsettled = true
	if ref.kind != got.kind || ref.name != got.name || len(ref.args) == 0 {
		return false
	}
	strict := *c
	strict.digits, strict.tolerance = maxLength, scalar{}
	defer func() { c.steps, c.capped = strict.steps, strict.capped }()
	if ref.is(call, "+") || ref.is(call, "*") {
		return strict.sameItems(ref.args, got.args)
	}
	return slices.EqualFunc(ref.args, got.args, strict.equal)
}

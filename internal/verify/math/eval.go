package math

import (
	"math/big"
	"strings"
)

// An evaluator gives expressions their values at one sample point.
type evaluator struct {
	calculator
	point   point
	reading reading
	bound   map[string]value // the indices of the sums being evaluated
	// sampled records that the value depends on the point.
	sampled bool
}

// A reading settles notation that can be meant in two ways.
type reading struct {
	bareDegrees bool // 30° is 30, not π/6, except as an angle's argument
	barePercent bool // 20% is 20, not 0.2
	naturalLog  bool // log is ln, not log₁₀
}

// moveTo starts afresh at a point. Only the steps spent carry over.
func (e *evaluator) moveTo(p point) {
	e.calculator = calculator{steps: e.steps}
	e.point, e.sampled = p, false
}

func (e *evaluator) eval(n *node) value {
	if !e.afford(1) {
		return value{}
	}
	switch {
	case n.kind == number:
		return value{re: scalar{exact: n.value}}
	case n.kind == symbol:
		return e.symbol(n.name)
	case n.kind == call:
		return e.call(n.name, n.args)
	case n.kind == opaque:
		return e.opaque(n)
	case n.kind == series:
		return e.series(n)
	case n.kind == ratio && len(n.args) == 2:
		return e.over(e.eval(n.args[0]), e.eval(n.args[1]))
	case n.kind == letters || n.kind == rounded || n.kind == measured:
		return e.eval(n.args[0])
	}
	return value{re: e.fail(errUndefined)}
}

func (e *evaluator) evalReal(n *node) scalar { return e.real(e.eval(n)) }

func (e *evaluator) symbol(name string) value {
	if z, ok := e.bound[name]; ok {
		return z
	}
	switch name {
	case "π":
		return value{re: pi()}
	case "e":
		return value{re: euler()}
	case "i":
		return value{im: one}
	}
	e.sampled = true
	return value{re: e.point.valueOf(name)}
}

// opaque stands in for an unknown function with an arbitrary one that has no
// symmetry to exploit: a continued fraction in the arguments.
func (e *evaluator) opaque(n *node) value {
	z := e.symbol(n.name + "()")
	for _, arg := range n.args {
		x := e.plus(e.eval(arg), e.symbol(n.name+"(,)"))
		z = e.plus(e.reciprocal(e.plus(z, e.times(x, x))), x)
	}
	return z
}

// maxTerms bounds a sum or product written with ∑ or ∏.
const maxTerms = 1000

func (e *evaluator) series(n *node) value {
	index := n.args[0].name
	first := e.evalReal(n.args[1])
	terms := e.count(e.add(e.sub(e.evalReal(n.args[2]), first), one), maxTerms)
	if e.bound == nil {
		e.bound = map[string]value{}
	}
	if _, nested := e.bound[index]; nested {
		return value{re: e.fail(errUndefined)}
	}
	defer delete(e.bound, index)
	total, combine := value{}, e.plus
	if n.name == "∏" {
		total, combine = value{re: one}, e.times
	}
	for k := int64(0); k < terms && e.err == nil; k++ {
		e.bound[index] = value{re: e.add(first, fraction(k, 1))}
		total = combine(total, e.eval(n.args[3]))
	}
	return total
}

func (e *evaluator) call(name string, args []*node) value {
	switch name {
	case "+", "*":
		total, combine := e.eval(args[0]), e.plus
		if name == "*" {
			combine = e.times
		}
		for _, arg := range args[1:] {
			total = combine(total, e.eval(arg))
		}
		return total
	case "^":
		if args[0].is(symbol, "e") {
			return e.exponential(e.eval(args[1]))
		}
		return e.raise(e.eval(args[0]), e.eval(args[1]))
	case "max", "min", "gcd", "lcm", "mod", "binom":
		if len(args) < 2 || len(args) > 2 && (name == "mod" || name == "binom") {
			break
		}
		total := e.evalReal(args[0])
		for _, arg := range args[1:] {
			total = e.binary(name, total, e.evalReal(arg))
		}
		return value{re: total}
	case "det":
		if expanded := e.determinant(e.entries(args[0])); expanded != nil {
			return e.eval(expanded)
		}
	case "sin", "cos", "tan", "cot", "sec", "csc":
		outer := e.reading
		e.reading.bareDegrees = false
		defer func() { e.reading = outer }()
		fallthrough
	default:
		if len(args) == 1 {
			return e.unary(name, e.eval(args[0]))
		}
	}
	return value{re: e.fail(errUndefined)}
}

func (e *evaluator) unary(name string, z value) value {
	switch name {
	case "neg":
		return z.neg()
	case "inv":
		return e.reciprocal(z)
	case "%":
		if e.reading.barePercent {
			return z
		}
		return e.times(z, value{re: fraction(1, 100)})
	case "°":
		if e.reading.bareDegrees {
			return z
		}
		return e.times(z, value{re: e.mul(pi(), fraction(1, 180))})
	case "abs":
		return value{re: e.modulus(z)}
	case "Re":
		return value{re: z.re}
	case "Im":
		return value{re: z.im}
	case "cbrt":
		return e.raise(z, value{re: fraction(1, 3)})
	case "exp":
		return e.exponential(z)
	case "ln", "log", "lg":
		if name == "ln" || name == "log" && e.reading.naturalLog {
			return e.logarithm(z)
		}
		return e.over(e.logarithm(z), value{re: e.ln(fraction(10, 1))})
	case "sinh", "cosh", "tanh", "coth":
		grow, decay := e.exponential(z), e.exponential(z.neg())
		sinh := e.times(value{re: half}, e.plus(grow, decay.neg()))
		return e.quotientOf(strings.TrimSuffix(name, "h"), sinh, e.plus(sinh, decay))
	case "sin", "cos", "tan", "cot", "sec", "csc":
		sin, cos := e.sinCos(e.real(z))
		return e.quotientOf(name, value{re: sin}, value{re: cos})
	}
	return value{re: e.realUnary(name, e.real(z))}
}

// quotientOf returns a trigonometric function, given the sine and cosine.
func (e *evaluator) quotientOf(name string, sin, cos value) value {
	switch name {
	case "sin":
		return sin
	case "cos":
		return cos
	case "tan":
		return e.over(sin, cos)
	case "cot":
		return e.over(cos, sin)
	case "sec":
		return e.reciprocal(cos)
	}
	return e.reciprocal(sin)
}

// maxFactorial keeps a factorial within maxExactBits.
const maxFactorial = 5000

func (e *evaluator) realUnary(name string, x scalar) scalar {
	switch name {
	case "floor":
		return e.floor(x)
	case "ceil":
		return e.floor(x.neg()).neg()
	case "sgn":
		return fraction(int64(x.sign()), 1)
	case "factorial":
		return e.rangeProduct(1, e.count(x, maxFactorial))
	case "!!":
		// (2k)!! = 2ᵏ·k!, and n! = n!!·(n − 1)!!.
		n := e.count(x, maxFactorial)
		even := e.mul(integer(new(big.Int).Lsh(big.NewInt(1), uint(n/2))), e.rangeProduct(1, n/2))
		if n%2 == 0 {
			return even
		}
		return e.div(e.rangeProduct(1, n), even)
	case "arctan":
		return e.angle(one, x)
	case "arccot":
		return e.angle(x, one)
	case "arcsin":
		return e.angle(e.sqrt(e.sub(one, e.mul(x, x))), x)
	case "arccos":
		return e.angle(x, e.sqrt(e.sub(one, e.mul(x, x))))
	case "arcsec":
		return e.realUnary("arccos", e.inv(x))
	case "arccsc":
		return e.realUnary("arcsin", e.inv(x))
	}
	return e.fail(errUndefined)
}

// rangeProduct multiplies the whole numbers from first to last.
func (e *evaluator) rangeProduct(first, last int64) scalar {
	if !e.afford(int(max(last-first, 0)) / 2) {
		return scalar{}
	}
	return integer(new(big.Int).MulRange(first, last))
}

func (e *evaluator) binary(name string, x, y scalar) scalar {
	switch name {
	case "max", "min":
		if (e.cmp(x, y) > 0) == (name == "max") {
			return x
		}
		return y
	case "mod":
		return e.sub(x, e.mul(y, e.floor(e.div(x, y))))
	case "binom":
		n, k := e.count(x, 1<<20), e.count(y, 1<<20)
		if k > n {
			return scalar{}
		}
		if k = min(k, n-k); k > maxFactorial {
			return e.fail(errCap)
		}
		return e.div(e.rangeProduct(n-k+1, n), e.rangeProduct(1, k))
	}
	a, b := e.whole(x), e.whole(y)
	if !e.affordExact(integer(a), e.mul(half, integer(b))) {
		return e.fail(errCap)
	}
	divisor := integer(new(big.Int).GCD(nil, nil, a, b))
	if name == "gcd" {
		return divisor
	}
	return e.div(e.mul(x, y).abs(), divisor)
}

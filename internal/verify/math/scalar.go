package math

import (
	"errors"
	"math/big"
)

const (
	// precision is the number of bits in an inexact value.
	precision = 256
	// agreement is how many leading bits, about 48 digits, two inexact values
	// must share to be equal. The rest absorb rounding error.
	agreement = 160
	// maxExactBits is the size past which a rational is made inexact. It
	// holds about 19,700 digits, or 5,000 factorial.
	maxExactBits = 1 << 16
	// maxMagnitude bounds the binary exponent of any value.
	maxMagnitude = 1 << 28
	// budget is the work allowed for one comparison, in steps of roughly one
	// operation on small numbers.
	budget = 20_000
)

var (
	errUndefined = errors.New("undefined")
	errCap       = errors.New("a value is too large to evaluate")
)

// A scalar is a real number: an exact rational, or else an approximation.
// The zero scalar is exactly 0. Scalars are never changed once made.
type scalar struct {
	exact  *big.Rat
	approx *big.Float
}

var (
	ratZero = new(big.Rat)
	one     = fraction(1, 1)
	half    = fraction(1, 2)
)

func fraction(a, b int64) scalar { return scalar{exact: big.NewRat(a, b)} }

func integer(n *big.Int) scalar { return scalar{exact: new(big.Rat).SetInt(n)} }

func newFloat() *big.Float { return new(big.Float).SetPrec(precision) }

func (x scalar) isExact() bool { return x.approx == nil }

func (x scalar) rat() *big.Rat {
	if x.exact == nil {
		return ratZero
	}
	return x.exact
}

func (x scalar) float() *big.Float {
	if x.isExact() {
		return newFloat().SetRat(x.rat())
	}
	return x.approx
}

func (x scalar) sign() int {
	if x.isExact() {
		return x.rat().Sign()
	}
	return x.approx.Sign()
}

func (x scalar) neg() scalar {
	switch {
	case x.sign() == 0:
		return scalar{}
	case x.isExact():
		return scalar{exact: new(big.Rat).Neg(x.exact)}
	}
	return scalar{approx: newFloat().Neg(x.approx)}
}

func (x scalar) abs() scalar {
	if x.sign() < 0 {
		return x.neg()
	}
	return x
}

// bits returns the size of an exact scalar, and 0 for an inexact one.
func (x scalar) bits() int {
	if x.exact == nil {
		return 0
	}
	if x.exact.IsInt() {
		return x.exact.Num().BitLen()
	}
	return x.exact.Num().BitLen() + x.exact.Denom().BitLen()
}

func magnitude(f *big.Float) int { return f.MantExp(nil) }

// A calculator does arithmetic within a budget. After an error its results
// are meaningless but safe to use, so callers check err once, at the end.
type calculator struct {
	steps int
	err   error
	// lossy records that a sum lost a term too small for its precision, so
	// that equal results no longer prove equal values.
	lossy bool
	// leftReals records a root or logarithm of a negative number, where
	// identities that hold for the intended values may fail.
	leftReals bool
}

// spend reports whether the budget allows further work.
func (c *calculator) spend(steps int) bool {
	c.steps += steps
	return !c.exhausted()
}

func (c *calculator) exhausted() bool { return c.steps > budget }

// afford is like spend, but also requires that nothing has failed.
func (c *calculator) afford(steps int) bool {
	if c.err == nil && !c.spend(steps) {
		c.err = errCap
	}
	return c.err == nil
}

func (c *calculator) fail(err error) scalar {
	if c.err == nil {
		c.err = err
	}
	return scalar{}
}

// affordExact charges for an operation on rationals, whose cost grows with
// the square of their size, and reports whether to do it exactly.
func (c *calculator) affordExact(x, y scalar) bool {
	size := x.bits() + y.bits()
	if !x.isExact() || !y.isExact() || size > 2*maxExactBits {
		c.afford(1 + size/1024)
		return false
	}
	words := size / 64
	if x.rat().IsInt() && y.rat().IsInt() {
		return c.afford(1 + words*words/1024)
	}
	return c.afford(2 + words + words*words/64)
}

func (c *calculator) inexact(f *big.Float) scalar {
	switch m := magnitude(f); {
	case f.Sign() == 0:
		return scalar{}
	case f.IsInf() || m > maxMagnitude || m < -maxMagnitude:
		return c.fail(errCap)
	}
	return scalar{approx: f}
}

// add returns x + y. A sum that cancels to rounding error is exactly 0, which
// is how inexact values come to be equal.
func (c *calculator) add(x, y scalar) scalar {
	switch {
	case x.sign() == 0:
		return y
	case y.sign() == 0:
		return x
	case c.affordExact(x, y):
		return scalar{exact: new(big.Rat).Add(x.exact, y.exact)}
	case c.err != nil:
		return scalar{}
	}
	a, b := x.float(), y.float()
	if magnitude(a) < magnitude(b) {
		a, b = b, a
	}
	if magnitude(a)-magnitude(b) > agreement-8 {
		c.lossy = true
		return c.inexact(a)
	}
	sum := newFloat().Add(a, b)
	if magnitude(a)-magnitude(sum) > agreement {
		return scalar{}
	}
	return c.inexact(sum)
}

func (c *calculator) sub(x, y scalar) scalar { return c.add(x, y.neg()) }

func (c *calculator) mul(x, y scalar) scalar {
	switch {
	case x.sign() == 0 || y.sign() == 0:
		return scalar{}
	case x == one:
		return y
	case c.affordExact(x, y):
		return scalar{exact: new(big.Rat).Mul(x.exact, y.exact)}
	case c.err != nil:
		return scalar{}
	}
	return c.inexact(newFloat().Mul(x.float(), y.float()))
}

func (c *calculator) inv(x scalar) scalar {
	switch {
	case x.sign() == 0:
		return c.fail(errUndefined)
	case x.isExact():
		return scalar{exact: new(big.Rat).Inv(x.exact)}
	}
	return c.inexact(newFloat().Quo(floatOne, x.approx))
}

func (c *calculator) div(x, y scalar) scalar { return c.mul(x, c.inv(y)) }

// cmp returns the sign of x − y.
func (c *calculator) cmp(x, y scalar) int {
	lossy := c.lossy
	defer func() { c.lossy = lossy }()
	return c.sub(x, y).sign()
}

// floor rounds down, taking a value within rounding error of a whole number as that number.
func (c *calculator) floor(x scalar) scalar {
	if x.isExact() {
		if !c.affordExact(x, half) {
			return c.fail(errCap)
		}
		return integer(new(big.Int).Div(x.rat().Num(), x.rat().Denom()))
	}
	if magnitude(x.approx) > agreement-32 {
		return c.fail(errCap)
	}
	truncated, _ := x.approx.Int(nil)
	n := c.add(integer(truncated), one)
	for c.err == nil && c.cmp(n, x) > 0 {
		n = c.sub(n, one)
	}
	return n
}

// whole returns x if it is a whole number, and otherwise fails.
func (c *calculator) whole(x scalar) *big.Int {
	if x.isExact() && x.rat().IsInt() {
		return x.rat().Num()
	}
	n := c.floor(x)
	if c.cmp(n, x) != 0 {
		c.fail(errUndefined)
	}
	return n.rat().Num()
}

// count is like whole for a number of repetitions, from 0 to limit.
func (c *calculator) count(x scalar, limit int64) int64 {
	switch n := c.whole(x); {
	case n.Sign() < 0:
		c.fail(errUndefined)
	case !n.IsInt64() || n.Int64() > limit:
		c.fail(errCap)
	case c.err == nil:
		return n.Int64()
	}
	return 0
}

// terminates reports whether x has a finite decimal expansion.
func (x scalar) terminates() bool {
	if !x.isExact() {
		return false
	}
	denominator := x.rat().Denom()
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(denominator.BitLen())), nil)
	return power.Mod(power, denominator).Sign() == 0
}

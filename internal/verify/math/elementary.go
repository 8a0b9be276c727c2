package math

import (
	"math"
	"math/big"
	"sync"
)

// seriesSteps is the cost of summing one power series.
const seriesSteps = 60

var floatOne = big.NewFloat(1)

var (
	// π = 16·atan(1/5) − 4·atan(1/239), after Machin.
	pi = sync.OnceValue(func() scalar {
		a, b := oddSeries(fraction(1, 5).float(), -1), oddSeries(fraction(1, 239).float(), -1)
		return scalar{approx: a.Sub(a.SetMantExp(a, 4), b.SetMantExp(b, 2))}
	})
	// ln 2 = 2·artanh(1/3).
	ln2 = sync.OnceValue(func() scalar {
		a := oddSeries(fraction(1, 3).float(), 1)
		return scalar{approx: a.SetMantExp(a, 1)}
	})
	euler = sync.OnceValue(func() scalar { return new(calculator).exp(one) })
)

// negligible reports whether a term can no longer change a sum.
func negligible(term, sum *big.Float) bool {
	return term.Sign() == 0 || magnitude(sum)-magnitude(term) > precision
}

// oddSeries sums x + sign·x³/3 + x⁵/5 + …, which is artanh x for sign 1 and
// atan x for sign −1. It needs |x| well under 1.
func oddSeries(x *big.Float, sign int) *big.Float {
	square := newFloat().Mul(x, x)
	if sign < 0 {
		square.Neg(square)
	}
	sum, power, term, divisor := newFloat().Set(x), newFloat().Set(x), newFloat(), new(big.Float)
	for k := int64(3); ; k += 2 {
		if negligible(term.Quo(power.Mul(power, square), divisor.SetInt64(k)), sum) {
			return sum
		}
		sum.Add(sum, term)
	}
}

// factorialSeries sums first·(1 + x/d(1) + x²/(d(1)·d(2)) + …).
func factorialSeries(first, x *big.Float, d func(k int64) int64) *big.Float {
	sum, term, divisor := newFloat().Set(first), newFloat().Set(first), new(big.Float)
	for k := int64(1); ; k++ {
		if negligible(term.Quo(term.Mul(term, x), divisor.SetInt64(d(k))), sum) {
			return sum
		}
		sum.Add(sum, term)
	}
}

// reduce returns k and r with x = k·period + r, and r as small as can be.
func (c *calculator) reduce(x, period scalar) (int64, scalar) {
	turns, _ := c.div(x, period).float().Float64()
	if math.Abs(turns) > 1<<50 {
		return 0, c.fail(errCap)
	}
	k := int64(math.Round(turns))
	return k, c.sub(x, c.mul(fraction(k, 1), period))
}

// nearOne notes that a function of x will be too close to 1 to tell from it.
func (c *calculator) nearOne(x scalar) {
	c.lossy = c.lossy || x.sign() != 0 && magnitude(x.float()) < -agreement/2+8
}

func (c *calculator) exp(x scalar) scalar {
	if x.sign() == 0 {
		return one
	}
	c.nearOne(x)
	k, r := c.reduce(x, ln2())
	if k > maxMagnitude || k < -maxMagnitude || !c.afford(seriesSteps) {
		return c.fail(errCap)
	}
	// The series is short for r/2¹², and twelve squarings restore r.
	const halvings = 12
	small := newFloat().SetMantExp(r.float(), -halvings)
	power := factorialSeries(floatOne, small, func(k int64) int64 { return k })
	for range halvings {
		power.Mul(power, power)
	}
	return c.inexact(power.SetMantExp(power, int(k)))
}

// ln returns the logarithm of a positive x. It takes a float64 guess g and
// adds ln(x/eᵍ), for which the series needs three terms.
func (c *calculator) ln(x scalar) scalar {
	if x.sign() <= 0 {
		return c.fail(errUndefined)
	}
	mantissa := new(big.Float)
	exponent := x.float().MantExp(mantissa)
	m, _ := mantissa.Float64()
	guess := scalar{exact: new(big.Rat).SetFloat64(math.Log(m) + float64(exponent)*math.Ln2)}
	power := c.exp(guess)
	t := c.div(c.sub(x, power), c.add(x, power))
	if !c.afford(seriesSteps / 4) {
		return scalar{}
	}
	rest := oddSeries(t.float(), 1)
	return c.add(guess, c.inexact(rest.SetMantExp(rest, 1)))
}

func (c *calculator) sinCos(x scalar) (sin, cos scalar) {
	quarter, r := c.reduce(x, c.mul(half, pi()))
	c.nearOne(r)
	if sin, cos = r, one; r.sign() != 0 && c.afford(2*seriesSteps) {
		f := r.float()
		square := newFloat().Mul(f, f)
		sin = c.inexact(factorialSeries(f, square.Neg(square), func(k int64) int64 { return 2 * k * (2*k + 1) }))
		cos = c.sqrt(c.sub(one, c.mul(sin, sin)))
	}
	for range quarter & 3 {
		sin, cos = cos, sin.neg()
	}
	return sin, cos
}

// angle returns the direction of the point (x, y), in (−π, π]. It turns the
// point back by a float64 guess and adds the tiny angle that is left.
func (c *calculator) angle(x, y scalar) scalar {
	switch {
	case y.sign() == 0 && x.sign() < 0:
		return pi()
	case y.sign() == 0:
		return scalar{}
	}
	size := c.add(x.abs(), y.abs())
	a, _ := c.div(x, size).float().Float64()
	b, _ := c.div(y, size).float().Float64()
	guess := scalar{exact: new(big.Rat).SetFloat64(math.Atan2(b, a))}
	sin, cos := c.sinCos(guess)
	t := c.div(c.sub(c.mul(y, cos), c.mul(x, sin)), c.add(c.mul(x, cos), c.mul(y, sin)))
	if !c.afford(seriesSteps / 4) {
		return scalar{}
	}
	return c.add(guess, c.inexact(oddSeries(t.float(), -1)))
}

// sqrt returns the root of an x that is not negative, exactly if it is rational.
func (c *calculator) sqrt(x scalar) scalar {
	switch {
	case x.sign() < 0:
		return c.fail(errUndefined)
	case x.sign() == 0 || !c.afford(seriesSteps/4):
		return scalar{}
	case x.isExact() && x.bits() <= 4*precision:
		root := new(big.Rat).SetFrac(new(big.Int).Sqrt(x.exact.Num()), new(big.Int).Sqrt(x.exact.Denom()))
		if new(big.Rat).Mul(root, root).Cmp(x.exact) == 0 {
			return scalar{exact: root}
		}
	}
	return c.inexact(newFloat().Sqrt(x.float()))
}

package math

import "math/big"

// A value is a complex number.
type value struct{ re, im scalar }

func (z value) isZero() bool { return z.re.sign() == 0 && z.im.sign() == 0 }

func (z value) isReal() bool { return z.im.sign() == 0 }

func (z value) neg() value { return value{z.re.neg(), z.im.neg()} }

// real returns z if it is real, and otherwise fails.
func (c *calculator) real(z value) scalar {
	if !z.isReal() {
		return c.fail(errUndefined)
	}
	return z.re
}

func (c *calculator) same(z, w value) bool { return c.cmp(z.re, w.re) == 0 && c.cmp(z.im, w.im) == 0 }

func (c *calculator) plus(z, w value) value { return value{c.add(z.re, w.re), c.add(z.im, w.im)} }

func (c *calculator) times(z, w value) value {
	return value{
		c.sub(c.mul(z.re, w.re), c.mul(z.im, w.im)),
		c.add(c.mul(z.re, w.im), c.mul(z.im, w.re)),
	}
}

func (c *calculator) reciprocal(z value) value {
	if z.isReal() {
		return value{re: c.inv(z.re)}
	}
	norm := c.add(c.mul(z.re, z.re), c.mul(z.im, z.im))
	return value{c.div(z.re, norm), c.div(z.im.neg(), norm)}
}

func (c *calculator) over(z, w value) value { return c.times(z, c.reciprocal(w)) }

func (c *calculator) modulus(z value) scalar {
	if z.isReal() {
		return z.re.abs()
	}
	return c.sqrt(c.add(c.mul(z.re, z.re), c.mul(z.im, z.im)))
}

func (c *calculator) exponential(z value) value {
	size := c.exp(z.re)
	if z.isReal() {
		return value{re: size}
	}
	sin, cos := c.sinCos(z.im)
	return value{c.mul(size, cos), c.mul(size, sin)}
}

// logarithm returns the principal value.
func (c *calculator) logarithm(z value) value {
	c.leftReals = c.leftReals || z.isReal() && z.re.sign() < 0
	return value{c.ln(c.modulus(z)), c.angle(z.re, z.im)}
}

// raise returns z to the power w. An odd root of a negative number is real.
func (c *calculator) raise(z, w value) value {
	if z.isZero() {
		if c.real(w).sign() <= 0 {
			c.fail(errUndefined)
		}
		return value{}
	}
	if !w.isReal() || !w.re.isExact() {
		return c.exponential(c.times(w, c.logarithm(z)))
	}
	exponent := w.re.rat()
	negative := z.isReal() && z.re.sign() < 0
	switch {
	case exponent.IsInt():
		return c.raiseWhole(z, exponent.Num())
	case z.isReal() && exponent.Denom().Cmp(big.NewInt(2)) == 0:
		root := value{re: c.sqrt(z.re.abs())}
		if negative {
			root, c.leftReals = value{im: root.re}, true
		}
		return c.raiseWhole(root, exponent.Num())
	case negative && exponent.Denom().Bit(0) == 1:
		power := c.raise(z.neg(), w)
		if exponent.Num().Bit(0) == 1 {
			return power.neg()
		}
		return power
	}
	return c.exponential(c.times(w, c.logarithm(z)))
}

// raiseWhole squares and multiplies. A power that outgrows maxExactBits
// becomes inexact on the way, and one that outgrows maxMagnitude fails.
func (c *calculator) raiseWhole(z value, n *big.Int) value {
	if n.Sign() < 0 {
		z, n = c.reciprocal(z), new(big.Int).Neg(n)
	}
	size := max(z.re.bits(), z.im.bits())
	switch {
	case n.BitLen() > 64 && (size != 1 || !z.isReal() && z.re.sign() != 0):
		return value{re: c.fail(errCap)}
	case n.BitLen() > 64:
		// The powers of ±1 and ±i repeat after four.
		n = new(big.Int).And(n, big.NewInt(3))
	case size > 1 && (n.BitLen() > 31 || int64(size-1)*n.Int64() > maxExactBits):
		z = value{c.inexact(z.re.float()), c.inexact(z.im.float())}
	case z.isReal() && z.re.isExact():
		// Powers of coprime numbers are coprime, but SetFrac checks all the same.
		if words := size * int(n.Int64()) / 64; size > 1 && !c.afford(2+words*words/powerDiscount(z.re)) {
			return value{}
		}
		x := z.re.rat()
		return value{re: scalar{exact: new(big.Rat).SetFrac(new(big.Int).Exp(x.Num(), n, nil), new(big.Int).Exp(x.Denom(), n, nil))}}
	}
	power := value{re: one}
	for bit := n.BitLen() - 1; bit >= 0 && c.err == nil; bit-- {
		if power = c.times(power, power); n.Bit(bit) == 1 {
			power = c.times(power, z)
		}
	}
	return power
}

// powerDiscount is how many word operations make a step: many more for whole
// numbers, which need no greatest common divisor.
func powerDiscount(x scalar) int {
	if x.rat().IsInt() {
		return 1024
	}
	return 64
}

package math

import "slices"

// A grid holds a matrix's entries, indexed [row][column].
type grid = [][]*node

// hasMatrix reports whether an answer's value is a matrix.
func hasMatrix(n *node) bool {
	return n.kind == matrix || n.kind == call && n.name != "det" && slices.ContainsFunc(n.args, hasMatrix)
}

// sameMatrix compares by element. A tuple may stand for a row or a column.
func (c *comparer) sameMatrix(ref, got *node) bool {
	c.moveTo(point{})
	a, b := c.entries(ref), c.entries(got)
	if a == nil || b == nil {
		return false
	}
	if len(a) != len(b) && (!hasMatrix(ref) && len(a) == 1 || !hasMatrix(got) && len(b) == 1) {
		b = transposed(b)
	}
	return slices.EqualFunc(a, b, func(x, y []*node) bool { return slices.EqualFunc(x, y, c.equal) })
}

// entries carries out the matrix arithmetic in n, leaving an expression for
// each entry. It returns nil if n is not a matrix.
func (e *evaluator) entries(n *node) grid {
	isSequence := func(m *node) bool { return m.kind == tuple || m.is(interval, "[]") }
	switch {
	case n.kind == matrix || isSequence(n) && all(n.args, func(row *node) bool { return isSequence(row) && len(row.args) == len(n.args[0].args) }):
		g := make(grid, len(n.args))
		for i, row := range n.args {
			g[i] = row.args
		}
		return g
	case isSequence(n):
		return grid{n.args}
	case n.is(call, "neg"):
		return e.scaled(e.entries(n.args[0]), newInt(-1))
	case n.is(call, "+"):
		total := e.entries(n.args[0])
		for _, arg := range n.args[1:] {
			total = e.gridSum(total, e.entries(arg))
		}
		return total
	case n.is(call, "*"):
		return e.gridProducts(n.args)
	case n.is(call, "^") && n.args[1].is(symbol, "T"):
		return transposed(e.entries(n.args[0]))
	}
	return nil
}

// build makes a grid within the budget. Entries that are numbers are worked
// out, so that repeated products do not grow into huge expressions.
func (e *evaluator) build(rows, columns int, entry func(i, j int) *node) grid {
	g := make(grid, rows)
	for i := range g {
		g[i] = make([]*node, columns)
		for j := range g[i] {
			n := entry(i, j)
			// Evaluating charges for the size of the expression, too.
			e.sampled = false
			if z := e.eval(n); e.err != nil {
				return nil
			} else if !e.sampled && z.isReal() && z.re.isExact() {
				n = &node{kind: number, value: z.re.rat()}
			}
			g[i][j] = n
		}
	}
	return g
}

func (e *evaluator) scaled(g grid, factor *node) grid {
	if g == nil {
		return nil
	}
	return e.build(len(g), len(g[0]), func(i, j int) *node { return newCall("*", factor, g[i][j]) })
}

func (e *evaluator) gridSum(a, b grid) grid {
	if a == nil || len(a) != len(b) || len(a[0]) != len(b[0]) {
		return nil
	}
	return e.build(len(a), len(a[0]), func(i, j int) *node { return newCall("+", a[i][j], b[i][j]) })
}

// gridProducts multiplies matrices in order, and then by the other factors.
func (e *evaluator) gridProducts(factors []*node) grid {
	var product grid
	scalars := []*node{newInt(1)}
	for _, factor := range factors {
		if !hasMatrix(factor) {
			scalars = append(scalars, factor)
			continue
		}
		a, b := product, e.entries(factor)
		if product = b; a != nil && b != nil {
			if len(a[0]) != len(b) {
				return nil
			}
			product = e.build(len(a), len(b[0]), func(i, j int) *node {
				terms := make([]*node, len(b))
				for k := range terms {
					terms[k] = newCall("*", a[i][k], b[k][j])
				}
				return fold("+", terms)
			})
		}
		if product == nil {
			return nil
		}
	}
	return e.scaled(product, fold("*", scalars))
}

func transposed(g grid) grid {
	if g == nil {
		return nil
	}
	t := make(grid, len(g[0]))
	for _, row := range g {
		for j, entry := range row {
			t[j] = append(t[j], entry)
		}
	}
	return t
}

// determinant expands a square matrix of up to four rows along its first.
func (e *evaluator) determinant(g grid) *node {
	if g == nil || len(g) != len(g[0]) || len(g) > 4 {
		return nil
	}
	if len(g) == 1 {
		return g[0][0]
	}
	terms := make([]*node, len(g))
	for j := range terms {
		var minor grid
		for _, row := range g[1:] {
			minor = append(minor, slices.Concat(row[:j], row[j+1:]))
		}
		terms[j] = newCall("*", newInt(int64(1-j%2*2)), g[0][j], e.determinant(minor))
	}
	return fold("+", terms)
}

package math

import (
	"errors"
	"slices"
	"strings"
)

// Caps on what is parsed. Past them, answers are compared as text.
const (
	maxLength = 8 << 10 // bytes
	maxTokens = 2 << 10
	maxNodes  = 16 << 10 // summed over every statement and ± variant, nested ones included
	maxDepth  = 100      // nested expressions
	maxSigns  = 4        // ± in one item
)

var (
	errSyntax   = errors.New("not mathematics that the parser knows")
	errTooLarge = errors.New("past the limits on length and nesting")
)

// A parser reads tokens by recursive descent. After its first error it sees
// only the end of the input, so no method has an error to pass on.
//
// This file holds the outer grammar, which expression.go continues:
//
//	items     = item {("," | ";" | "and" | "or") item}
//	item      = phrase | [label] statement [condition]
//	statement = quantity {relation quantity}
//	quantity  = sets [unit]
//	sets      = ratio {("∪" | "∩" | "∖") ratio}
//	ratio     = sum {":" sum}
type parser struct {
	tokens []token
	pos    int
	err    error
	depth  int
	nodes  int // counted against maxNodes
	bars   int // open absolute values
	grids  int // open matrices, in which & and \\ separate entries
	prose  bool
}

// parse reads a whole answer.
func parse(tokens []token) (*node, error) {
	if len(tokens) > maxTokens {
		return nil, errTooLarge
	}
	if n := parseLetters(tokens); n != nil {
		return n, nil
	}
	p := parser{tokens: withoutAside(tokens)}
	p.prose = slices.ContainsFunc(tokens, func(t token) bool { return t.kind == wordToken })
	var n *node
	if letter := p.optionLetter(); letter != nil {
		n = newNode(lettered, "", letter, p.items())
	} else {
		n = p.items()
	}
	if p.peek().kind != endToken {
		p.fail(errSyntax)
	}
	return n, p.err
}

// withoutAside returns a copy of the tokens without the brackets of a closing
// "(≈ 2.83)" or "(or 0.75)", which then reads as if it were not an aside.
func withoutAside(tokens []token) []token {
	last := len(tokens) - 1
	for i, depth := last, 0; i > 0 && tokens[last].is(")"); i-- {
		if depth += tokens[i].nesting(); depth == 0 {
			if tokens[i].is("(") && tokens[i+1].isAny("≈", "or") {
				return slices.Concat(tokens[:i], tokens[i+1:last])
			}
			break
		}
	}
	return slices.Clone(tokens)
}

// parseLetters reads an answer that is nothing but a run of letters. Whether
// that is a word or a product depends on what it is compared with.
func parseLetters(tokens []token) *node {
	var name strings.Builder
	factors := make([]*node, 0, 4)
	for i, t := range tokens {
		if t.kind != letterToken || len(t.text) > 1 || i > 0 && t.spaced || len(tokens) < 2 {
			return nil
		}
		name.WriteString(t.text)
		factors = append(factors, newNode(symbol, t.text))
	}
	if len(factors) == 0 {
		return nil
	}
	return newNode(letters, name.String(), fold("*", factors))
}

// afterLastEquals returns the right-hand side of a single chain of
// equalities, which can be read even when the left cannot.
func afterLastEquals(tokens []token) []token {
	depth, start := 0, len(tokens)
	for i, t := range tokens {
		switch depth += t.nesting(); {
		case t.isWordIn(qualifiers), depth == 0 && (t.isAny("and", "or") || t.isInequality() || t.isSeparator() && start < i):
			return nil
		case depth == 0 && t.is("="):
			start = i + 1
		}
	}
	return tokens[start:]
}

func (p *parser) at(offset int) token {
	if i := p.pos + offset; i < len(p.tokens) {
		return p.tokens[i]
	}
	return token{}
}

func (p *parser) peek() token { return p.at(0) }

func (p *parser) next() token {
	t := p.peek()
	p.pos = min(p.pos+1, len(p.tokens))
	return t
}

// accept takes the operators if they come next, in this order.
func (p *parser) accept(operators ...string) bool {
	for i, operator := range operators {
		if !p.at(i).is(operator) {
			return false
		}
	}
	p.pos += len(operators)
	return true
}

func (p *parser) expect(operator string) {
	if !p.accept(operator) {
		p.fail(errSyntax)
	}
}

// fail records an error and returns a node to stand in for the one not read.
func (p *parser) fail(err error) *node {
	if p.err == nil {
		p.err = err
	}
	p.pos = len(p.tokens)
	return newInt(0)
}

// counted charges for a node. ± copies its operands and a < b < c shares its
// middle, so without this each level of nesting could double the tree.
func (p *parser) counted(n *node) *node {
	if p.nodes += n.size; p.nodes > maxNodes {
		return p.fail(errTooLarge)
	}
	return n
}

func (t token) isSeparator() bool { return t.isAny(",", ";", "and", "or") }

func (t token) isRelation() bool { return t.isInequality() || t.isAny("=", "≈", "∈", "∉") }

func (t token) isInequality() bool { return t.isAny("<", "≤", ">", "≥", "≠") }

// itemEnd returns the offset of the token that ends the current item.
func (p *parser) itemEnd() int {
	for offset, depth := 0, 0; ; offset++ {
		t := p.at(offset)
		if depth += t.nesting(); t.kind == endToken || depth < 0 || depth == 0 && (t.isSeparator() || t.isAny("row", "&")) {
			return offset
		}
	}
}

// takeItem takes what is left of the current item.
func (p *parser) takeItem() []token {
	start := p.pos
	p.pos += p.itemEnd()
	return p.tokens[start:p.pos]
}

// optionLetter takes the "(B)" of an answer such as "(B) 12".
func (p *parser) optionLetter() *node {
	start := 0
	if p.peek().is("(") {
		start = 1
	}
	letter, mark, value := p.at(start), p.at(start+1), p.at(start+2)
	if letter.kind != letterToken || !oneOf("ABCDE", letter.text) || !mark.is(")") && (start == 1 || !mark.isAny(".", ":")) {
		return nil
	}
	// A second letter is a second choice, or the other term of a ratio.
	for _, t := range p.tokens[min(start+2, len(p.tokens)):] {
		if t.kind == letterToken && oneOf("ABCDE", t.text) || t.isWordIn(denials) {
			return nil
		}
	}
	if value.kind == endToken || value.isSeparator() || value.isAny("=", "^", "*", "/", "+") {
		return nil
	}
	p.pos = start + 2
	return newNode(symbol, letter.text)
}

// items reads one item, or a list of them.
func (p *parser) items() *node {
	items, joiner := p.sequence()
	return p.gather(items, joiner)
}

// gather makes a list of items, with each ± spelled out.
func (p *parser) gather(items []*node, joiner string) *node {
	var expanded []*node
	for _, item := range items {
		if !item.calls("±", "∓") {
			expanded = append(expanded, item)
			continue
		}
		variants := expandSigns(item)
		if variants == nil {
			return p.fail(errTooLarge)
		}
		if p.counted(newNode(list, joiner, variants...)); p.err != nil {
			return item
		}
		expanded = append(expanded, variants...)
	}
	if len(expanded) == 1 {
		return expanded[0]
	}
	return newNode(list, joiner, solutions(expanded)...)
}

// sequence reads items as written, and reports whether "or" joined them.
func (p *parser) sequence() (items []*node, joiner string) {
	joiner = ","
	for {
		// A condition may follow a comma: x = kπ, k ∈ ℤ.
		if last := len(items) - 1; last >= 0 && (p.atCondition() || joiner == "," && p.atDomainOf(items[last])) {
			items[last] = p.condition(items[last])
		} else if last >= 1 && p.accept("…", ",") {
			items = append(items, p.progression(items[last-1], items[last], p.item())...)
		} else {
			items = append(items, p.item())
		}
		start := p.pos
		for p.peek().isSeparator() || p.grids == 0 && p.peek().is("row") {
			if p.next().is("or") {
				joiner = "or"
			}
		}
		if p.pos == start || p.peek().is("end") {
			return items, joiner
		}
	}
}

// progression returns the whole numbers after b in "a, b, …, z".
func (p *parser) progression(a, b, z *node) []*node {
	var terms [3]int64
	for i, n := range []*node{a, b, z} {
		if !n.isInteger() || n.value.Num().BitLen() > 31 {
			return []*node{p.fail(errSyntax)}
		}
		terms[i] = n.value.Num().Int64()
	}
	step, distance := terms[1]-terms[0], terms[2]-terms[1]
	if step == 0 || distance%step != 0 || distance/step < 1 {
		return []*node{p.fail(errSyntax)}
	}
	if p.nodes += int(distance / step); p.nodes > maxTokens {
		return []*node{p.fail(errTooLarge)}
	}
	rest := make([]*node, distance/step)
	for i := range rest {
		rest[i] = newInt(terms[1] + int64(i+1)*step)
	}
	return rest
}

func (p *parser) item() *node {
	label := p.label()
	p.skipFillers()
	if p.peek().kind == wordToken {
		return p.phrase()
	}
	n := p.statement()
	for p.accept("⇒") {
		n = p.statement()
	}
	if label != nil && n.kind != relation && n.kind != chain {
		n = newNode(relation, "=", label, n)
	}
	if p.atCondition() {
		return p.condition(n)
	}
	return n
}

// atDomainOf reports whether a bound on one of a formula's letters comes
// next, as in "2ⁿ − 1, n ≥ 1".
func (p *parser) atDomainOf(n *node) bool {
	return p.peek().kind == letterToken && p.at(1).isInequality() && (n.isExpression() || n.is(relation, "=")) && bare(n).mentions(p.peek().text)
}

// skipFillers passes over what adds nothing to a value: "exactly", or the
// "all integers" of "all integers n ≥ 3".
func (p *parser) skipFillers() {
	for p.peek().isWordIn(fillers) && p.at(1).kind != endToken || p.peek().isAny("≈", "=") {
		p.next()
	}
	offset := 0
	for p.at(offset).isWordIn(declarationWords) {
		offset++
	}
	if p.at(offset).kind == letterToken && p.at(offset+1).isInequality() {
		p.pos += offset
	}
}

// label takes the words that name a value, as in "Area = 5" or "the sum is 5".
func (p *parser) label() *node {
	if !p.prose && p.peek().kind != functionToken {
		return nil
	}
	named := false
	for offset, depth, end := 0, 0, p.itemEnd(); offset < end; offset++ {
		t := p.at(offset)
		depth += t.nesting()
		switch {
		case t.isWordIn(qualifiers), p.conditionWordAt(offset) && p.peek().kind != wordToken:
			return nil
		case depth > 0:
		case t.isWordIn(copulas) || t.isAny("=", "≈", ":"):
			value := offset + 1
			for p.at(value).isWordIn(fillers) || p.at(value).is(":") {
				value++
			}
			if !named && t.kind != wordToken || value >= end || p.at(value).kind == wordToken {
				return nil
			}
			name := strings.NewReplacer("maximum", "max", "minimum", "min").Replace(spelling(p.tokens[p.pos : p.pos+offset]))
			p.pos += value
			return newNode(words, name)
		case t.kind == wordToken && !t.isWordIn(fillers), offset == 0 && t.kind == functionToken && p.at(1).isAny("=", ":"):
			named = true
		}
	}
	return nil
}

// phrase reads an item in words.
func (p *parser) phrase() *node {
	text := spelling(p.takeItem())
	if n := slices.Index(numberWords, text); n >= 0 {
		return newInt(int64(n))
	}
	if n := named(phrases[strings.ReplaceAll(text, " ", "")]); n != nil {
		return n
	}
	return newNode(words, text)
}

// named returns the value that a sign stands for, or nil.
func named(sign string) *node {
	switch sign {
	case "∞":
		return newNode(infinity, "")
	case "∅":
		return newNode(set, "")
	case "ℝ":
		return newNode(reals, "")
	}
	return nil
}

// conditionWordAt also knows the "at" of "at x = 3" from that of "at most".
func (p *parser) conditionWordAt(offset int) bool {
	t := p.at(offset)
	return t.isWordIn(conditionWords) || t.kind == wordToken && t.text == "at" && p.at(offset+2).is("=")
}

func (p *parser) atCondition() bool {
	start := 0
	if p.peek().is("(") {
		start = 1
	}
	t := p.at(start)
	return p.conditionWordAt(start) || t.isAny("∀", "pmod") || start == 1 && t.is("mod") ||
		start == 1 && t.kind == letterToken && p.at(2).isInequality() ||
		t.kind == letterToken && p.at(start+1).is("∈") && p.at(start+2).isAny("ℤ", "ℕ", "ℚ", "ℝ") ||
		t.kind == letterToken && p.at(start+1).is("∈") && p.at(start+2).kind == letterToken
}

// condition reads the clause after a value. One that only declares what a
// letter ranges over is dropped.
func (p *parser) condition(n *node) *node {
	clause := p.takeItem()
	declares := slices.ContainsFunc(clause, func(t token) bool { return t.isWordIn(declarationWords) || t.isAny("∈", "∀") })
	restricts := slices.ContainsFunc(clause, func(t token) bool {
		return t.isWordIn(qualifiers) || t.isAny("[", "⦃", "≠") || t.isWordIn(caseWords)
	})
	if declares && !restricts {
		// Further declarations belong to the same clause.
		for slices.ContainsFunc(clause, func(t token) bool { return t.text == "where" }) && p.peek().isAny(",", "and") {
			p.next()
			p.takeItem()
		}
		return n
	}
	return provide(n, clause)
}

func provide(n *node, clause []token) *node {
	var kept []token
	for _, t := range clause {
		if t.is("pmod") {
			t.text = "mod"
		}
		if !t.isAny("(", ")") && (!t.isWordIn(conditionWords) || t.text == "otherwise") && !t.isWordIn(copulas) {
			kept = append(kept, t)
		}
	}
	return newNode(provided, spelling(kept), n)
}

// statement reads a quantity, or quantities joined by relations.
func (p *parser) statement() *node {
	sides := []*node{p.quantity()}
	var signs []string
	for {
		// Aligned equations break lines and mark columns between their sides.
		start := p.pos
		for p.grids == 0 && p.peek().isAny("&", "row") {
			p.next()
		}
		if !p.peek().isRelation() {
			p.pos = min(start, p.pos)
			return p.counted(relate(sides, signs))
		}
		signs = append(signs, p.next().text)
		sides = append(sides, p.quantity())
	}
}

func (p *parser) quantity() *node {
	if n := p.clock(); n != nil {
		return n
	}
	n := p.ratio()
	for count := 0; p.peek().isAny("∪", "∩", "∖"); count++ {
		if count == maxDepth {
			return p.fail(errTooLarge)
		}
		n = newNode(combined, p.next().text, n, p.ratio())
	}
	return p.unit(n)
}

func (p *parser) ratio() *node {
	terms := []*node{p.sum()}
	for p.accept(":") {
		terms = append(terms, p.sum())
	}
	if len(terms) == 1 {
		return terms[0]
	}
	return newNode(ratio, "", terms...)
}

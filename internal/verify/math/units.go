package math

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// atUnit reports whether a word or a unit's letter comes next.
func (p *parser) atUnit() bool {
	t := p.peek()
	if t.kind == letterToken {
		return (t.inText || p.pos > 0 && p.tokens[p.pos-1].is("°")) && oneOf(unitLetters, t.text)
	}
	if inside := p.at(2); t.is("frac") && p.at(1).is("{") {
		return inside.inText && (inside.isWordIn(units) || inside.kind == letterToken && oneOf(unitLetters, inside.text))
	}
	return t.kind == wordToken || t.is("(") && p.at(1).kind == wordToken
}

// unit reads the words after a quantity. It takes none that could change the
// quantity's meaning, and so leaves the answer unparsed.
func (p *parser) unit(n *node) *node {
	for p.peek().kind == wordToken && scaleWords[p.peek().text] > 0 {
		n = newCall("*", n, &node{kind: number, value: powerOfTen(scaleWords[p.next().text])})
	}
	if !p.atUnit() || p.atCondition() {
		return n
	}
	// The "wins" of "A wins" is a verb.
	named := n.kind == symbol || n.is(call, "*") && all(n.args, func(m *node) bool { return m.kind == symbol })
	if t := p.peek(); t.text == "squared" || t.text == "cubed" || named && t.kind == wordToken && !t.isWordIn(units) {
		return p.fail(errSyntax)
	}
	var names []string
	for end := p.pos + p.itemEnd(); p.pos < end && !p.atCondition(); {
		t := p.peek()
		if !t.isAny("^", "/", "*", ".", "(", ")", "-", "'", "°", "{", "}", "frac") && t.kind != wordToken && t.kind != letterToken {
			break
		}
		switch p.next(); {
		case t.isWordIn(qualifiers):
			return p.fail(errSyntax)
		case t.is("^"):
			p.script()
		case t.kind != operatorToken && !t.isWordIn(unitFillers):
			names = append(names, unitName(t.text))
		}
	}
	return newNode(measured, strings.Join(names, " "), n)
}

func unitName(word string) string { return cmp.Or(units[word], strings.TrimSuffix(word, "s")) }

// wordsAgree reports whether one of two descriptions has all the words of the
// other: "km" and "km north" agree, but "km north" and "km south" do not.
func wordsAgree(a, b string) bool {
	short, long := strings.Fields(a), strings.Fields(b)
	if len(short) > len(long) {
		short, long = long, short
	}
	return !slices.ContainsFunc(short, func(word string) bool { return !slices.Contains(long, word) })
}

// withoutUnitLetters returns the 9.8 of "9.8 m/s^2", or nil. Such letters may
// be variables, so the caller decides from the other answer which they are.
func withoutUnitLetters(n *node) *node {
	var isUnit func(*node) bool
	isUnit = func(m *node) bool {
		if m.kind == call {
			return m.name == "^" && isUnit(m.args[0]) && m.args[1].isConstant() ||
				(m.name == "*" || m.name == "inv") && all(m.args, isUnit)
		}
		return m.kind == symbol && oneOf(unitLetters, m.name)
	}
	switch {
	case n.is(call, "neg"):
		if inner := withoutUnitLetters(n.args[0]); inner != nil {
			return negation(inner)
		}
	case n.is(call, "*"):
		var kept []*node
		for i, factor := range n.args {
			if inner := withoutUnitLetters(factor); inner != nil && all(n.args[i+1:], isUnit) {
				return fold("*", append(kept, inner))
			}
			if !factor.isConstant() {
				// 2m is algebra; 2 m and 2.5m are lengths.
				if i > 0 && all(n.args[i:], isUnit) && (factor.has(func(m *node) bool { return m.spaced }) || kept[0].place != nil) {
					return fold("*", kept)
				}
				return nil
			}
			kept = append(kept, factor)
		}
	}
	return nil
}

// clock reads a time of day. Without "am" or "pm", h:mm is a ratio if it
// looks like one: in lowest terms, and not at a round five minutes.
func (p *parser) clock() *node {
	hours, err := strconv.Atoi(p.peek().text)
	if p.peek().kind != numberToken || err != nil || hours > 24 {
		return nil
	}
	length, minutes, isTime := 1, 0, false
	if digits := p.at(2).text; p.at(1).is(":") && len(digits) == 2 && !p.at(3).is(":") {
		if minutes, err = strconv.Atoi(digits); err != nil || minutes > 59 {
			return nil
		}
		lowest := minutes > 0 && big.NewRat(int64(hours), int64(minutes)).Denom().Int64() == int64(minutes)
		length, isTime = 3, !lowest || minutes < 10 || minutes%5 == 0 && minutes != 25
	}
	half := ""
	if t := p.at(length); t.kind == wordToken && (t.text == "am" || t.text == "pm") {
		length, isTime, half, hours = length+1, true, t.text, hours%12
		if half == "pm" {
			hours += 12
		}
	}
	if t := p.at(length); !isTime || t.kind != endToken && !t.isSeparator() && !t.is(".") {
		return nil
	}
	p.pos += length
	p.accept(".")
	return newNode(clock, half, newInt(int64(60*hours+minutes)))
}

// clockRatio returns h:mm as a ratio, or nil. A time that happens to reduce
// to a reference's value is not that value, unless the reference is a ratio too.
func clockRatio(n *node, reducible bool) *node {
	total := n.args[0].value.Num().Int64()
	a, b := total/60, total%60
	if n.name != "" || b < 10 || !reducible && big.NewRat(a, b).Denom().Int64() != b {
		return nil
	}
	return newNode(ratio, "", newInt(a), newInt(b))
}

// sameTime takes 4:30 to be 4:30 pm, but not 16:30 to be 4:30 am.
func sameTime(a, b *node) bool {
	x, y := a.args[0].value.Num().Int64(), b.args[0].value.Num().Int64()
	const noon = 12 * 60
	if a.name == "" && b.name != "" && x < noon+60 || b.name == "" && a.name != "" && y < noon+60 {
		return x%noon == y%noon
	}
	return x == y
}

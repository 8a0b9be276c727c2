package records

// skipValue moves past a value, or the rest of one that the cursor is depth
// brackets into. It reports false, and stops, where the value is seen to be
// broken: waiting for its brackets to balance would swallow the rows after it.
func (j *jsonReader) skipValue(depth int) bool {
	last, lines := int(':'), 0 // the last byte that was not space
	for {
		b := j.at(0)
		switch b {
		case eof:
			return depth == 0
		case ' ', '\t', '\r':
			j.pos++
			continue
		case '\n':
			if depth == 0 {
				return true
			}
			if depth > j.opts.MaxDepth || !j.continues(last, lines) {
				return false
			}
			j.pos++
			lines++
			continue
		case '"':
			if !j.skipString() {
				return false
			}
		case '{', '[':
			depth++
		case ',':
			if depth == 0 {
				return true
			}
		case '}', ']':
			if depth == 0 {
				return true
			}
			if depth--; depth == 0 {
				j.pos++
				return true
			}
		}
		j.pos++
		last = b
	}
}

// continues reports whether a value can go on past the newline at the cursor.
func (j *jsonReader) continues(last, lines int) bool {
	wantsValue := isIn(last, "[,:")
	if j.byLine && lines == 0 {
		// Deciding without a look at the next line keeps a pipe moving.
		return last == '{' || wantsValue && j.at(1) != '{'
	}
	return wantsValue || j.at(j.past(1, " \t")) != '{'
}

// skipString moves from an opening quote to the closing one, on the same line.
func (j *jsonReader) skipString() bool {
	for j.pos++; j.skipTo('"', '\n') == '"'; j.pos++ {
		if !j.escaped() {
			return true
		}
	}
	return false
}

// endsCleanly reports whether what follows a value on its line belongs
// between rows. If not, the value was only the start of a broken row.
func (j *jsonReader) endsCleanly() bool {
	i := j.past(0, " \t\r")
	if j.at(i) == ',' {
		if j.arrayLine > 0 {
			return true
		}
		i = j.past(i+1, " \t\r")
	}
	return j.at(i) == eof || isIn(j.at(i), "\n{") || j.has(i, bom) || j.at(i) == ']' && (j.arrayLine > 0 || j.at(i+1) == '\n' || j.at(i+1) == eof)
}

// skipBrokenRow moves to the end of a row whose brackets cannot be trusted:
// its first line, and if it has more, those indented under that one.
func (j *jsonReader) skipBrokenRow(oneLine bool) {
	j.backTo(0)
	for j.skipLine(); !oneLine && j.at(0) != eof; j.skipLine() {
		indent := j.past(1, " \t") - 1
		switch b := j.at(1 + indent); {
		case b == '}' && indent == j.indent:
			j.pos += 1 + indent + 1
			return
		case indent <= j.indent:
			return
		}
		j.pos++
	}
}

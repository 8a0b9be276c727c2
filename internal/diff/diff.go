// Package diff writes unified diffs, which `patch -p1` and `git apply` read.
package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	context = 3
	// maxCells bounds the table that finds common lines. Past it, the part
	// between the texts' common start and end is shown as replaced whole.
	maxCells = 1 << 22
)

// Files returns the diff between two folders, each held as texts by slash path.
func Files(before, after map[string]string) string {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(paths)
	var b strings.Builder
	for _, path := range slices.Compact(paths) {
		b.WriteString(Unified(label("a/", path, before), label("b/", path, after), before[path], after[path]))
	}
	return b.String()
}

func label(side, path string, files map[string]string) string {
	if _, ok := files[path]; !ok {
		return "/dev/null"
	}
	if strings.Contains(path, " ") {
		return side + path + "\t" // which tells patch where the name ends
	}
	return side + path
}

// Unified returns the diff between two named texts, or "" if they are equal.
func Unified(beforeName, afterName, before, after string) string {
	if before == after {
		return ""
	}
	var b strings.Builder
	fmt.Fprintf(&b, "--- %s\n+++ %s\n", beforeName, afterName)
	script := align(slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after)))
	for i := 0; i < len(script); i++ {
		if script[i].mark == ' ' {
			continue
		}
		first, last := i, i
		for ; i < len(script) && i-last <= 2*context+1; i++ {
			if script[i].mark != ' ' {
				last = i
			}
		}
		writeHunk(&b, script[max(first-context, 0):min(last+context+1, len(script))])
		i = last
	}
	return b.String()
}

// A step is one line of a diff, with the number of lines before it on each side.
type step struct {
	mark          byte
	line          string
	before, after int
}

// align keeps a longest common subsequence of lines.
func align(a, b []string) []step {
	var script []step
	i, j := 0, 0
	keep := func() { script = append(script, step{' ', a[i], i, j}); i++; j++ }
	for i < len(a) && j < len(b) && a[i] == b[j] {
		keep()
	}
	start, endA, endB := i, len(a), len(b)
	for endA > start && endB > start && a[endA-1] == b[endB-1] {
		endA, endB = endA-1, endB-1
	}
	common := commonLengths(a[start:endA], b[start:endB])
	for i < endA || j < endB {
		switch {
		case i < endA && j < endB && a[i] == b[j]:
			keep()
		case j == endB || i < endA && common(i+1-start, j-start) >= common(i-start, j+1-start):
			script = append(script, step{'-', a[i], i, j})
			i++
		default:
			script = append(script, step{'+', b[j], i, j})
			j++
		}
	}
	for i < len(a) {
		keep()
	}
	return script
}

// commonLengths returns the length of the longest common subsequence of a[i:] and b[j:].
func commonLengths(a, b []string) func(i, j int) int32 {
	width := len(b) + 1
	if len(a)+1 > maxCells/width {
		return func(int, int) int32 { return 0 }
	}
	table := make([]int32, (len(a)+1)*width)
	at := func(i, j int) int32 { return table[i*width+j] }
	for i := range slices.Backward(a) {
		for j := range slices.Backward(b) {
			if a[i] == b[j] {
				table[i*width+j] = at(i+1, j+1) + 1
			} else {
				table[i*width+j] = max(at(i+1, j), at(i, j+1))
			}
		}
	}
	return at
}

func writeHunk(b *strings.Builder, hunk []step) {
	span := func(skipped int, other byte) string {
		n := 0
		for _, s := range hunk {
			if s.mark != other {
				n++
			}
		}
		return fmt.Sprintf("%d,%d", skipped+min(n, 1), n)
	}
	fmt.Fprintf(b, "@@ -%s +%s @@\n", span(hunk[0].before, '+'), span(hunk[0].after, '-'))
	for _, s := range hunk {
		b.WriteByte(s.mark)
		b.WriteString(s.line)
		if !strings.HasSuffix(s.line, "\n") {
			b.WriteString("\n\\ No newline at end of file\n")
		}
	}
}

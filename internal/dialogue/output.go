package dialogue

import (
	"regexp"
	"strings"
	"sync"

	"github.com/assay/assay/internal/reward"
)

// An output is what the policy wrote at one turn. The loop and the reward both read it so.
type output struct {
	// memory and prediction are "" if their block is absent, blank or never closed.
	memory, prediction string
	// stutters reports three identical opening tags in a row, the sign of a policy in collapse.
	stutters bool
}

func read(text string) output {
	reply, _ := reward.Reply(text)
	return output{lastBlock(reply, "memory"), lastBlock(reply, "prediction"), stutters(text)}
}

func lastBlock(text, tag string) string {
	before, _, closed := cutLast(text, "</"+tag+">")
	_, block, opened := cutLast(before, "<"+tag+">")
	if !closed || !opened {
		return ""
	}
	block, _, _ = strings.Cut(block, "</"+tag+">")
	return strings.TrimSpace(block)
}

func cutLast(text, sep string) (before, after string, found bool) {
	i := strings.LastIndex(text, sep)
	if i < 0 {
		return text, "", false
	}
	return text[:i], text[i+len(sep):], true
}

var openingTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<\w+>`) })

func stutters(text string) bool {
	var last string
	for run := 0; run < 3; run++ {
		at := openingTag().FindStringIndex(text)
		if at == nil {
			return false
		}
		tag := text[at[0]:at[1]]
		if tag != last || strings.TrimSpace(text[:at[0]]) != "" {
			last, run = tag, 0
		}
		text = text[at[1]:]
	}
	return true
}

// format returns F, for a rollout's outputs in order.
func format(outputs []output) float64 {
	hundredths := 100
	for i, o := range outputs {
		last := i == len(outputs)-1
		switch {
		case o.stutters:
			return 0
		case o.memory == "" && last:
			hundredths -= 30
		case o.memory == "":
			hundredths -= 5
		}
		if o.prediction != "" && !last {
			hundredths -= 10
		}
	}
	return float64(max(hundredths, 0)) / 100
}

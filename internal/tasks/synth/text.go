package synth

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

func hash(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}

func mentions(text, name string) bool {
	_, _, found := cutName(prose.OneLine(text), name)
	return found
}

// cutName cuts a text around a name, in any letter case and as whole words:
// "US" is not in "museum". Chinese and Japanese have no spaces to go by.
func cutName(text, name string) (before, after string, found bool) {
	joins := func(r rune) bool { return (unicode.IsLetter(r) || unicode.IsNumber(r)) && !reward.IsCJK(r) }
	first, _ := utf8.DecodeRuneInString(name)
	last, _ := utf8.DecodeLastRuneInString(name)
	for i := range text {
		if name == "" || i+len(name) > len(text) {
			break
		}
		if !strings.EqualFold(text[i:i+len(name)], name) {
			continue
		}
		before, after = text[:i], text[i+len(name):]
		left, _ := utf8.DecodeLastRuneInString(before)
		right, _ := utf8.DecodeRuneInString(after)
		if runsOn := joins(left) && joins(first) || joins(last) && joins(right); !runsOn {
			return before, after, true
		}
	}
	return text, "", false
}

// sentences divides a passage after its full stops. An abbreviation divides it too.
func sentences(text string) (all []string) {
	text = prose.OneLine(text)
	start := 0
	for i, r := range text {
		end := i + utf8.RuneLen(r)
		if strings.ContainsRune("。！？", r) || strings.ContainsRune(".!?", r) && strings.HasPrefix(text[end:], " ") {
			all, start = append(all, strings.TrimSpace(text[start:end])), end
		}
	}
	if rest := strings.TrimSpace(text[start:]); rest != "" {
		all = append(all, rest)
	}
	return all
}

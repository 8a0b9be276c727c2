package claims

import (
	"slices"
	"strings"

	"github.com/assay/assay"
)

// quoteWords is how many words in a row make a quotation.
const quoteWords = 8

// withhold returns a prompt without its tools' results, and without what it
// quotes of the documents, however that is wrapped, punctuated or cut short.
// A policy's prompt usually holds them all.
func withhold(prompt []assay.Message, documents []string) []assay.Message {
	quotes, lengths := map[[quoteWords]string]bool{}, []int{}
	for _, d := range documents {
		// By line too, as a template may set titles and short passages apart.
		for i, part := range append([]string{d}, strings.Split(d, "\n")...) {
			w := words(part)
			n := min(len(w), quoteWords)
			if n == 0 || i > 0 && (n < quoteWords/2 || len(w) > n) {
				continue
			}
			if !slices.Contains(lengths, n) {
				lengths = append(lengths, n)
			}
			for ; len(w) >= n; w = w[1:] {
				quotes[phrase(w[:n])] = true
			}
		}
	}
	var kept []assay.Message
	for _, m := range prompt {
		if m.Role == "tool" || m.Role == "function" {
			continue
		}
		w := words(m.Content)
		kept = append(kept, assay.Message{Role: m.Role, Content: replaceRuns(m.Content, w, "[…]", func(i int) (longest int) {
			for _, n := range lengths {
				if i+n <= len(w) && quotes[phrase(w[i:i+n])] {
					longest = max(longest, n)
				}
			}
			return longest
		})})
	}
	return kept
}

func phrase(w []word) (key [quoteWords]string) {
	for i := range w {
		key[i] = w[i].text
	}
	return key
}

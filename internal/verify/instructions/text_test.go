package instructions_test

import (
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/verify/instructions"
)

// wantParts checks a splitter. In a case, ÷ marks where the text is cut.
func wantParts(t *testing.T, split func(string) iter.Seq[string], cases ...string) {
	t.Helper()
	for _, marked := range cases {
		want := strings.Split(marked, "÷")
		for i := range want {
			want[i] = strings.TrimSpace(want[i])
		}
		if got := slices.Collect(split(strings.ReplaceAll(marked, "÷", ""))); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPunktSentences(t *testing.T) {
	wantParts(t, instructions.PunktSentences,
		"Ask Mr. J. Bach for 3.5 kg.÷ He has it!÷ Really?!÷ yes",
		`He said "Go."÷ She went (slowly.)÷ “Why?”÷ So.`,
		"Wait... what?",
		"1.÷ The first\n2.÷ The second",
		"1. apples\n2. pears",
		"**Done.÷**",
		"A heading\n\nand example.com too",
		"好。好。",
	)
}

func TestSentences(t *testing.T) {
	wantParts(t, instructions.Sentences,
		"好。÷好！？÷यह है।÷ वह है।",
		`One.÷Two "three."÷-Four`,
		"A U.S.-based Ph.D.",
	)
}

func TestWords(t *testing.T) {
	const text = "“Don’t,” I said—a well-known *1,000*...or 3.5 -- हिंदी 🎉"
	want := []string{"Don’t", "I", "said", "a", "well-known", "1,000", "or", "3.5", "हिंदी"}
	if got := slices.Collect(instructions.Words(text)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

package synth

import (
	"context"
	_ "embed" // for the prompt
	"fmt"
	"strings"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/tasks/reading"
	"github.com/assay/assay/internal/verify"
)

// distractors is how many other questions' evidence a reader gets too.
const distractors = 4

//go:embed rival.txt
var rivalPrompt string

var rivalSchema = llm.Object(llm.Field("reason", llm.Text("one or two sentences")), llm.Field("verdict", llm.Enum("fits", "fails")))

// verify is the last phase: most readers must reach the answer, and none another that fits every clue.
func (s *synthesiser) verify(ctx context.Context, t *Task) error {
	if len(s.readers) == 0 {
		return nil
	}
	right := 0
	for i, reader := range s.readers {
		bundles := reading.Mix(s.rand(t.draw, fmt.Sprint("reader ", i)), t.bundle(), s.bundles, distractors)
		read, err := reading.Check(ctx, reader, t.Prompt, t.Reference, bundles)
		if err != nil {
			return err
		}
		if read.Right && s.isAnother(read.Answer, t.root.to) {
			read.Right, read.Reason = false, "it is another entity of the graph"
		}
		if t.note("reader "+reader.Model.Label(), read.Right, fmt.Sprintf("%q, %s", read.Answer, read.Reason)) {
			right++
		} else if read.Answer != "" && !verify.Matches(read.Answer, t.Reference) {
			p := judge.NewPrompt(rivalPrompt).Data("documents", strings.Join(bundles, "\n\n")).Data("question", t.Prompt).Data("candidate", read.Answer)
			rival, err := judge.Ask[struct{ Reason, Verdict string }](ctx, s.checker, p, rivalSchema, nil)
			if err != nil || !t.require("no other answer fits", rival.Verdict == "fails", rivalled, read.Answer+": "+rival.Reason) {
				return err
			}
		}
	}
	t.require("most readers agree", 2*right > len(s.readers), misread, fmt.Sprintf("%d of %d", right, len(s.readers)))
	return nil
}

package transfer

// This file is for those who make training data for a writer and its proxy.

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
)

// WriterRequest is what a trained writer is asked, under writer_tags.
func WriterRequest(p Pair) llm.Request {
	return judge.Sole(nil).Request(taggedPrompt(judge.NewPrompt(writerInstructions), p), nil)
}

// ProxyRequest is what a proxy is asked.
func ProxyRequest(p Pair, rubric string) llm.Request {
	return judge.Sole(nil).Request(p.after(judge.NewPrompt(proxyInstructions)).Data("rubric", rubric), opinionSchema)
}

// NamesResponse reports whether the rubric points at one response.
func (j Judgement) NamesResponse() bool { return mention(j.Rubric) != "" }

// Demonstrate returns a juror's judgement as a well-formed reply to [WriterRequest].
// It asks for JSON, which a general model keeps to better than tags.
func Demonstrate(ctx context.Context, j judge.Juror, p Pair) (string, error) {
	type justified struct {
		form
		Justification string
	}
	said, err := judge.Ask(ctx, j, p.after(judge.NewPrompt(writerInstructions)), writerSchema(), func(f *justified) error {
		if f.judgement().Rubric == "" || strings.TrimSpace(f.Comparison) == "" {
			return errors.New("its rubric or its comparison is empty")
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	plain := func(text string) string { return untagged(judge.Defuse(strings.TrimSpace(text))) }
	found := said.judgement()
	return fmt.Sprintf("<rubric>\n%s\n<justify>%s</justify>\n</rubric>\n<eval>%s</eval>\n<answer>%d</answer>",
		plain(found.Rubric), plain(said.Justification), plain(found.Comparison), found.Verdict), nil
}

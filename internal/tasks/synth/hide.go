package synth

import (
	"context"
	_ "embed" // for the prompts
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
)

// revisions is how often a writer may try again.
const revisions = 3

// hide is the third phase: it blurs numbers, has the writer describe what is
// still named, and revises the wording until it passes the checklist.
func (s *synthesiser) hide(ctx context.Context, t *Task) error {
	s.blur(t.root)
	t.Prompt = word(t.root)
	if !t.require("one answer in the graph", s.unique(t.root), ambiguous, "") {
		return nil
	}
	var reason, complaint string
	for round := 0; round == 0 || reason != "" && s.Writer != nil && round <= revisions; round++ {
		err := s.reword(ctx, t, round, complaint)
		if err == nil {
			reason, complaint, err = s.inspect(ctx, t)
		}
		if err != nil {
			return err
		}
	}
	if t.Dropped = reason; t.Kept() && s.Searcher != nil && (s.Writer != nil || slices.ContainsFunc(t.root.nodes(), blurred)) {
		return s.searchOnce(ctx, t)
	}
	return nil
}

func blurred(n *node) bool { return n.span != nil }

// blur puts the widest span that leaves one answer in place of each whole number of two digits or more.
func (g *Graph) blur(root *node) {
	for _, n := range root.nodes() {
		value, err := strconv.Atoi(n.to.name)
		if _, is := number(n.to); !is || err != nil || value < 10 || value > 1e15 || !n.named() {
			continue
		}
		for _, width := range []int{10, 5} {
			low := value - value%width
			if n.span = (&span{low, low + width - 1}); g.unique(root) {
				break
			}
			n.span = nil
		}
	}
}

var (
	//go:embed reword.txt
	rewordPrompt string
	//go:embed checklist.txt
	checklistPrompt string
)

func (s *synthesiser) reword(ctx context.Context, t *Task, round int, complaint string) error {
	if s.Writer == nil {
		return nil
	}
	p := judge.NewPrompt(rewordPrompt).Data("clues", word(t.root)).Data("evidence", t.bundle()).Data("secret", t.secrets())
	if round > 0 {
		p = p.Data("attempt "+strconv.Itoa(round), t.Prompt).Data("complaint", complaint)
	}
	reply, err := judge.Ask(ctx, s.writer, p, llm.Object(llm.Field("question", llm.Whole("the question"))), func(reply *struct{ Question string }) error {
		if strings.TrimSpace(reply.Question) == "" {
			return errors.New("the question is empty")
		}
		return nil
	})
	if err == nil {
		t.Prompt = prose.OneLine(reply.Question)
	}
	return err
}

// secrets lists the entities that a question must not name, the answer first.
func (t *Task) secrets() string {
	var names []string
	for _, n := range t.root.nodes() {
		if n.hidden() {
			names = append(names, n.to.name)
		}
	}
	return strings.Join(names, "\n")
}

// inspect returns why a wording would be dropped, if it would, and what to tell its writer.
func (s *synthesiser) inspect(ctx context.Context, t *Task) (reason, complaint string, _ error) {
	for _, n := range t.root.nodes() {
		if n.hidden() && n.to.namedIn(t.Prompt) {
			complaint = "It names " + n.to.name + "."
			t.note("no hidden entity named", false, complaint)
			return leaks, complaint, nil
		}
	}
	t.note("no hidden entity named", true, "")
	// A weak checker passes a question that has lost its clues.
	if 3*len(search.Tokens(t.Prompt)) < len(search.Tokens(word(t.root))) {
		complaint = "It is too short to hold every clue."
		t.note("checklist", false, complaint)
		return unfit, complaint, nil
	}
	if s.Checker == nil {
		return "", "", nil
	}
	items := []string{"hidden", "supported", "needed", "readable"}
	fields := []llm.Property{llm.Field("reason", llm.Text("what is wrong, if anything"))}
	for _, item := range items {
		fields = append(fields, llm.Field(item, llm.Enum("pass", "fail")))
	}
	p := judge.NewPrompt(checklistPrompt).Data("evidence", t.bundle()).Data("secret", t.secrets()).Data("question", t.Prompt)
	verdict, err := judge.Ask[map[string]string](ctx, s.checker, p, llm.Object(fields...), nil)
	if err != nil {
		return "", "", err
	}
	if failed := slices.DeleteFunc(items, func(item string) bool { return verdict[item] == "pass" }); len(failed) > 0 {
		reason, complaint = unfit, "It is not "+strings.Join(failed, ", ")+": "+verdict["reason"]
	}
	t.note("checklist", reason == "", complaint)
	return reason, complaint, nil
}

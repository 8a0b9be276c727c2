package generate

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
)

const (
	minFacts = 3 // one for each tier that earns points
	// An aggregator lists up to factsEach, and none is asked once there are maxFacts.
	factsEach, maxFacts = 16, 32
	minModels           = 2
)

// A Fact is a claim, with those who stand behind it.
type Fact struct {
	Text       string `json:"text"`
	Importance string `json:"importance"`
	// Models and Citations state it, and the passages in Against contradict it.
	Models    []string   `json:"models,omitempty"`
	Citations []Citation `json:"citations,omitempty"`
	Against   []Citation `json:"against,omitempty"`
	// Why says why it was dropped.
	Why string `json:"why,omitempty"`
}

// A Citation is a passage, and words that were found in it.
type Citation struct {
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	Quote string `json:"quote"`
}

func (f Fact) disputed() bool {
	return f.Importance == "core" && len(f.Citations) > 0 && len(f.Against) > 0
}

// agree sorts what the answers and passages claim into facts kept and dropped.
func (j *job) agree(ctx context.Context) error {
	// A rubric's numbers refer to the old facts.
	j.Facts, j.Dropped, j.Rubric, j.Faults = []Fact{}, []Fact{}, nil, nil
	facts, err := j.extract(ctx)
	if err != nil || len(facts) == 0 {
		return err
	}
	if err := j.attribute(ctx, facts); err != nil {
		return err
	}
	for i, f := range facts {
		switch {
		case len(f.Against) > 0:
			facts[i].Why = "a passage contradicts it"
		case len(f.Citations) == 0 && len(f.Models) < minModels:
			facts[i].Why = "no passage states it, and fewer than two models"
		}
	}
	if facts = j.sift(facts); len(facts) == 0 {
		return nil
	}
	if err := j.check(ctx, facts); err != nil {
		return err
	}
	j.Facts = j.sift(facts)
	return nil
}

// sift moves the facts that have a reason to go among the dropped, and returns the rest.
func (j *job) sift(facts []Fact) []Fact {
	kept := []Fact{}
	for _, f := range facts {
		if f.Why == "" {
			kept = append(kept, f)
		} else {
			j.Dropped = append(j.Dropped, f)
		}
	}
	return kept
}

func (j *job) extract(ctx context.Context) (facts []Fact, _ error) {
	p := j.withPassages(j.prompt("extract"))
	for _, a := range j.Answers {
		p = p.Data("answer", a.Text)
	}
	schema := llm.Object(llm.Field("facts", llm.Array(llm.Object(
		llm.Field("text", llm.Text("one sentence")), llm.Field("importance", llm.Enum("core", "supplementary", "highlight"))), 0, factsEach)))
	seen := map[string]bool{words(""): true}
	for _, m := range j.Aggregators {
		if len(facts) >= maxFacts {
			break
		}
		found, err := ask[struct{ Facts []Fact }](ctx, "extracting facts", m, p.Data("facts", listFacts(facts)), schema, nil, nil)
		if err != nil {
			return nil, err
		}
		for _, f := range found.Facts {
			if key := words(f.Text); !seen[key] && len(facts) < maxFacts {
				seen[key], f.Text = true, prose.OneLine(f.Text)
				facts = append(facts, f)
			}
		}
	}
	return facts, nil
}

// attribute records who states each fact. Every source is read alone, so that
// one cannot be credited with another's words.
func (j *job) attribute(ctx context.Context, facts []Fact) error {
	type stance struct{ Quote, Stance string }
	sources := make([]string, len(j.Answerers))
	for i, a := range j.Answers {
		sources[i/len(angles)] += a.Text + "\n\n"
	}
	for _, passage := range j.passages {
		sources = append(sources, passageText(passage))
	}
	p := j.prompt("attribute").Data("facts", listFacts(facts))
	schema := eachFact(facts, llm.Field("quote", llm.Text("words copied")), llm.Field("stance", llm.Enum("silent", "states", "contradicts")))
	read, err := judge.Every(ctx, len(sources), func(ctx context.Context, s int) (map[string]stance, error) {
		return ask[map[string]stance](ctx, "tracing facts", j.Aggregators[s%len(j.Aggregators)], p.Data("source", strings.TrimSpace(sources[s])), schema, nil, nil)
	})
	if err != nil {
		return err
	}
	for s, source := range sources {
		for i := range facts {
			f, said := &facts[i], read[s][factName(i)]
			if !quotes(source, said.Quote) {
				continue
			}
			states := said.Stance == "states" && hasFigures(said.Quote, f.Text)
			if s < len(j.Answerers) {
				if states {
					f.Models = append(f.Models, j.Answerers[s].Label())
				}
				continue
			}
			passage := j.passages[s-len(j.Answerers)]
			if citation := (Citation{passage.ID, passage.Title, prose.OneLine(said.Quote)}); states {
				f.Citations = append(f.Citations, citation)
			} else if said.Stance == "contradicts" {
				f.Against = append(f.Against, citation)
			}
		}
	}
	return nil
}

// check gives a reason to go to each fact that any checker refutes.
func (j *job) check(ctx context.Context, facts []Fact) error {
	type finding struct{ Reason, Verdict string }
	p := j.withPassages(j.prompt("check")).Data("facts", listFacts(facts))
	schema := eachFact(facts, llm.Field("reason", llm.Text("one sentence")), llm.Field("verdict", llm.Enum("sound", "unsure", "wrong")))
	findings, err := judge.Every(ctx, len(j.Checkers), func(ctx context.Context, c int) (map[string]finding, error) {
		return ask[map[string]finding](ctx, "checking facts", j.Checkers[c], p, schema, nil, nil)
	})
	for c, found := range findings {
		for i := range facts {
			if f := found[factName(i)]; f.Verdict == "wrong" && facts[i].Why == "" {
				facts[i].Why = fmt.Sprintf("%s refutes it: %s", j.Checkers[c].Label(), f.Reason)
			}
		}
	}
	return err
}

func factName(i int) string { return "fact" + strconv.Itoa(i+1) }

// eachFact returns the schema of a reply that cannot pass a fact over.
func eachFact(facts []Fact, properties ...llm.Property) *llm.Schema {
	fields := make([]llm.Property, len(facts))
	for i := range facts {
		fields[i] = llm.Field(factName(i), llm.Object(properties...))
	}
	return llm.Object(fields...)
}

func listFacts(facts []Fact) string {
	lines := make([]string, len(facts))
	for i, f := range facts {
		lines[i] = fmt.Sprintf("%s (%s): %s", factName(i), f.Importance, f.Text)
	}
	return strings.Join(lines, "\n")
}

// words returns a text without its case, accents or punctuation, and with a space on each side of every term.
func words(text string) string { return " " + strings.Join(search.Tokens(text), " ") + " " }

// quotes reports whether a quote of two terms or more is in the source.
func quotes(source, quote string) bool {
	return len(search.Tokens(quote)) >= 2 && strings.Contains(words(source), words(quote))
}

var figure = regexp.MustCompile(`\d+(?:[.,]\d+)*`)

// hasFigures reports whether a quote has every figure of a fact. Sources that
// differ in one number are what a model most easily takes to agree.
func hasFigures(quote, fact string) bool {
	figures := func(text string) []string { return figure.FindAllString(text, -1) }
	given := figures(quote)
	return !slices.ContainsFunc(figures(fact), func(n string) bool { return !slices.Contains(given, n) })
}

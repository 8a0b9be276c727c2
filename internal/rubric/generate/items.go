package generate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
)

// An Item is one criterion, in the form that the rubric reward reads.
type Item struct {
	Title string `json:"title"`
	Text  string `json:"text"`
	Tier  string `json:"tier"`
	// Grades describe 0, ½ and 1.
	Grades [3]string `json:"grades"`
	// Tag is on extras alone, and Aspect on the items of a conversation.
	Tag    string `json:"tag,omitempty"`
	Aspect string `json:"aspect,omitempty"`
	// Facts are the numbers of those that it rests on, and Citations are theirs.
	Facts     []int      `json:"facts"`
	Citations []Citation `json:"citations,omitempty"`
}

const (
	pitfall  = "pitfall"
	minItems = 5
)

// tiers bound the items of each tier, 15 in all. With more extras than these,
// saturation would hold a perfect answer near the mark of a failed calibration.
var tiers = [...]struct {
	name        string
	least, most int
	extra       bool
}{{"essential", 2, 6, false}, {"important", 1, 4, true}, {"highlight", 1, 3, true}, {pitfall, 0, 2, false}}

// A draft is an item as the writer gives it.
type draft struct {
	Facts                    []int
	Title, Text, Tag, Aspect string
	Zero, Half, Full         string
}

// write turns the kept facts into items. The writer sees no answer, no passage and no dropped fact.
func (j *job) write(ctx context.Context, earlier []Item, faults []string) error {
	p := j.prompt("write").Data("facts", listFacts(j.Facts))
	if j.multiTurn() {
		p = p.Say("This is a conversation, and the rubric is for the assistant's next turn. Give each item the aspect that it tests: " +
			"the user's present intent, memory of earlier turns, control of risk, or coreference, which is what the user's pronouns stand for. " +
			"Cover those that the conversation calls for.")
	}
	if len(faults) > 0 {
		p = p.Data("earlier rubric", listItems(earlier)).Data("faults", strings.Join(faults, "\n"))
	}
	// The same faults twice must not fetch the same rubric from the cache.
	anew := func(r *llm.Request) {
		if r.Sample = j.Result.Rounds - 1; r.Sample > 0 {
			r.Temperature = 0.7
		}
	}
	drafts, err := ask(ctx, "writing", j.Writer, p, j.rubricSchema(), anew, func(drafts *map[string][]draft) error {
		for _, tier := range *drafts {
			if slices.ContainsFunc(tier, func(d draft) bool {
				return slices.ContainsFunc([]string{d.Title, d.Text, d.Zero, d.Half, d.Full}, blank)
			}) {
				return errors.New("an item has an empty title, text or grade")
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, tier := range tiers {
		for _, d := range drafts[tier.name] {
			j.Rubric = append(j.Rubric, d.item(tier.name, j.Facts))
		}
	}
	return nil
}

func (j *job) multiTurn() bool {
	return slices.ContainsFunc(j.query.Prompt, func(m assay.Message) bool { return m.Role == "assistant" })
}

func (j *job) rubricSchema() *llm.Schema {
	var lists []llm.Property
	for _, tier := range tiers {
		fields := []llm.Property{
			llm.Field("facts", llm.Array(llm.Range(1, len(j.Facts)), 1, len(j.Facts))),
			llm.Field("title", llm.Text("a title")), llm.Field("text", llm.Text("what to look for")),
		}
		grades := [...]string{"not met", "partly met", "fully met"}
		if tier.name == pitfall {
			grades = [...]string{"no error", "minor error", "major error"}
		}
		for i, name := range [...]string{"zero", "half", "full"} {
			fields = append(fields, llm.Field(name, llm.Text("what counts as "+grades[i])))
		}
		if tier.extra {
			fields = append(fields, llm.Field("tag", llm.Enum("information quality", "evidence", "safety", "readability", "humanistic care")))
		}
		if j.multiTurn() {
			fields = append(fields, llm.Field("aspect", llm.Enum("intent", "memory", "risk", "coreference")))
		}
		lists = append(lists, llm.Field(tier.name, llm.Array(llm.Object(fields...), tier.least, tier.most)))
	}
	return llm.Object(lists...)
}

// item attaches the citations, so that no model can make one up.
func (d draft) item(tier string, facts []Fact) Item {
	item := Item{
		Title: prose.OneLine(d.Title), Text: prose.OneLine(d.Text), Tier: tier, Tag: d.Tag, Aspect: d.Aspect,
		Grades: [...]string{prose.OneLine(d.Zero), prose.OneLine(d.Half), prose.OneLine(d.Full)},
		Facts:  slices.Compact(slices.Sorted(slices.Values(d.Facts))),
	}
	for _, n := range item.Facts {
		for _, c := range facts[n-1].Citations {
			if !slices.Contains(item.Citations, c) {
				item.Citations = append(item.Citations, c)
			}
		}
	}
	return item
}

// shapeFaults returns the faults that need no model to find.
func shapeFaults(items []Item, facts int) (faults []string) {
	if len(items) < minItems {
		faults = append(faults, fmt.Sprintf("there are %d items, and must be at least %d", len(items), minItems))
	}
	for i := range facts {
		var in []string
		for _, item := range items {
			if item.Tier != pitfall && slices.Contains(item.Facts, i+1) {
				in = append(in, item.Tier)
			}
		}
		if in = slices.Compact(in); len(in) == 0 {
			faults = append(faults, "no item asks for "+factName(i))
		} else if len(in) > 1 {
			faults = append(faults, factName(i)+" is in more than one tier: "+strings.Join(in, ", "))
		}
	}
	return faults
}

func listItems(items []Item) string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = fmt.Sprintf("item %d (%s, facts %v): %s: %s\n  0: %s\n  ½: %s\n  1: %s",
			i+1, item.Tier, item.Facts, item.Title, item.Text, item.Grades[0], item.Grades[1], item.Grades[2])
	}
	return strings.Join(lines, "\n")
}

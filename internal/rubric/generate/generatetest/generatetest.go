// Package generatetest scripts every part in writing a rubric, for tests. A
// fact is a sentence, and a text states it by containing it.
package generatetest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
)

type object = map[string]any

// Common is what every model knows, and Planted what model c alone believes.
const (
	Common  = "Unplug the kettle first. Use citric acid. Rinse it twice. Scale comes from hard water."
	Planted = "Soak it in bleach for 9 hours."
)

// Step returns which step a request belongs to, by the start of its instructions.
func Step(r *mock.Request) string {
	for start, step := range map[string]string{
		"Answer the": "answer", "You are collecting": "extract", "You are finding": "attribute", "You are checking": "check",
		"Turn the": "write", "You are reviewing": "review", "Models have": "research",
	} {
		if strings.HasPrefix(r.Messages[0], start) {
			return step
		}
	}
	return "grade"
}

var (
	sentence = regexp.MustCompile(`[A-Z][^.\n]*\.`)
	source   = regexp.MustCompile(`(?s)<data name="(?:answer|passage)">(.*?)</data>`)
	item     = regexp.MustCompile(`(?m)^(item\d+) \((\w+)\): title: (.*)$`)
)

func sourced(r *mock.Request) (sentences []string) {
	for _, match := range source.FindAllStringSubmatch(r.Prompt(), -1) {
		sentences = append(sentences, sentence.FindAllString(match[1], -1)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(sentences)))
}

// Script plays each part honestly, and with no judgement: its checker refutes nothing.
func Script(r *mock.Request) mock.Reply {
	data, reply := judgetest.Data(r), object{}
	facts := sentence.FindAllString(data["facts"], -1)
	switch Step(r) {
	case "answer":
		known := append(sourced(r), Common)
		if r.Fields["model"] == "c" {
			known = append(known, Planted)
		}
		reply["answer"] = strings.Join(known, " ")
	case "extract":
		found := []object{}
		for _, text := range sourced(r) {
			found = append(found, object{"text": text, "importance": "core"})
		}
		reply["facts"] = found
	case "attribute":
		for i, fact := range facts {
			stance := object{"quote": "", "stance": "silent"}
			if strings.Contains(data["source"], fact) {
				stance = object{"quote": fact, "stance": "states"}
			}
			reply[fmt.Sprint("fact", i+1)] = stance
		}
	case "check":
		for i := range facts {
			reply[fmt.Sprint("fact", i+1)] = object{"reason": "no idea", "verdict": "unsure"}
		}
	case "write":
		tiers := map[string][]object{}
		add := func(tier, text string, fact int) {
			tiers[tier] = append(tiers[tier], object{
				"facts": []int{fact}, "title": "title", "text": text, "zero": "no", "half": "some", "full": "all", "tag": "safety", "aspect": "memory",
			})
		}
		for i, fact := range facts {
			add([]string{"important", "highlight", "essential"}[min(i%8, 2)], fact, i+1)
		}
		add("pitfall", "Denies a fact.", 1)
		return mock.Reply{JSON: tiers}
	case "review":
		reply = object{"advice": "", "unsupported": []int{}, "safety": "safe", "marks": object{
			"coverage": 9, "accuracy": 3, "relevance": 3, "clarity": 3, "no_redundancy": 3,
			"specificity": 4, "coherence": 3, "tier_fit": 3, "objective_grades": 3, "clear_grades": 1,
		}}
	case "research":
		reply["queries"] = []string{"manual"}
	default:
		for _, match := range item.FindAllStringSubmatch(data["rubric"], -1) {
			grade := "no"
			if match[2] == "pitfall" {
				grade = "none"
			} else if strings.Contains(data["response"], match[3]) {
				grade = "yes"
			}
			reply[match[1]] = object{"reason": "read", "grade": grade}
		}
	}
	return mock.Reply{JSON: reply}
}

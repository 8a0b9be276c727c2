package verify

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// ShortAnswer compares an answer with the accepted ones after SQuAD's
// normalisation, and takes the best score.
//
// It departs from SQuAD where that would pay for nothing: an empty answer
// scores 0, and a reference made only of articles keeps them.
type ShortAnswer struct {
	Metric string `key:"metric" default:"em" enum:"em,f1,contains" help:"How answers are compared: exact match, F1 over words, or whether the answer contains the reference as whole words."`
}

// New implements [reward.Settings].
func (s *ShortAnswer) New(reward.Env) (assay.Scorer, error) { return reward.Rule(s.rule), nil }

func (s *ShortAnswer) rule(g *assay.Group) (func(*assay.Rollout) assay.Score, error) {
	accepted, err := readAccepted(g.Reference)
	if err != nil {
		return nil, err
	}
	return func(r *assay.Rollout) assay.Score {
		text, _, finished := reward.Answer(r.Text)
		if !finished {
			return reward.Wrong(reward.Unfinished)
		}
		answer := normalize(text)
		if answer.withArticles == "" {
			return reward.Wrong("no answer: the response has no words")
		}
		return s.score(answer, accepted)
	}, nil
}

func (s *ShortAnswer) score(answer phrase, accepted []target) assay.Score {
	evidence := assay.Evidence{"extracted": reward.Excerpt(answer.text), "reason": "matches no reference"}
	best := 0.0
	for _, reference := range accepted {
		answer := answer
		if reference.whole {
			answer = normalize(pointZero.ReplaceAllString(answer.text, "$1$2"))
		}
		got, want := answer.words, reference.words
		if want == "" {
			got, want = answer.withArticles, reference.withArticles
		}
		switch {
		case got == want:
			evidence["reason"] = "matches " + reward.Show(reference.text)
			return reward.Value(1, evidence)
		case s.Metric == "contains" && strings.Contains(" "+got+" ", " "+want+" "):
			evidence["reason"] = "contains " + reward.Show(reference.text)
			return reward.Value(1, evidence)
		case s.Metric == "f1":
			if x := f1(got, want); x > best {
				best, evidence["reason"] = x, "shares words with "+reward.Show(reference.text)
			}
		}
	}
	score := reward.Value(best, evidence)
	score.Unsettled = true
	return score
}

// A target is an accepted answer.
type target struct {
	phrase
	// whole reports a number that was written as 1969.0 and is held as 1969.
	// Deleting the point, on either side, would make 19690 of it.
	whole bool
}

var pointZero = regexp.MustCompile(`(\d)\.0+(\D|$)`)

// Accepted returns the answers that a reference accepts, or none if it is unusable.
func Accepted(reference any) (answers []string) {
	targets, _ := readAccepted(reference)
	for _, t := range targets {
		answers = append(answers, t.text)
	}
	return answers
}

// Matches reports whether an answer is one of those accepted, by exact match.
func Matches(answer string, accepted []string) bool {
	targets, _ := readAccepted(accepted)
	score := (&ShortAnswer{Metric: "em"}).score(normalize(answer), targets)
	return *score.Value == 1
}

func readAccepted(reference any) ([]target, error) {
	if reward.Absent(reference) {
		return nil, reward.NoReference()
	}
	answers := reward.Structured(reference)
	// SQuAD nests its list, as {"answers": {"text": […]}}.
	for object, ok := answers.(map[string]any); ok; object, ok = answers.(map[string]any) {
		answers = firstOf(object, "answers", "target", "answer", "text")
	}
	var accepted []target
	for _, answer := range asList(answers) {
		text, ok := reward.Text(answer)
		if !ok && answer != nil {
			accepted = nil
			break
		}
		var t target
		// Text inside a list or an object is no cell, and is left to SQuAD's rule.
		if _, isText := answer.(string); !isText || answer == reference {
			text, t.whole = reward.Whole(text)
		}
		if t.phrase = normalize(text); t.withArticles != "" && !reward.Absent(answer) {
			accepted = append(accepted, t)
		}
	}
	if accepted == nil {
		return nil, reward.BadReference(`found %s, want text with a word in it, a list of such, or {"answers": […]}`, reward.Show(reference))
	}
	return accepted, nil
}

// A phrase is a text and its normal forms, in which words are in lower case,
// have no ASCII punctuation and are separated by single spaces.
type phrase struct {
	text, withArticles, words string
}

func normalize(text string) phrase {
	lower := text
	// Go and Python lower every other character alike.
	if strings.ContainsAny(text, "İΣ") {
		lower = cases.Lower(language.Und).String(text)
	}
	plain := strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsPunct(r) || unicode.IsSymbol(r)) {
			return -1
		}
		return unicode.ToLower(r)
	}, lower)
	return phrase{strings.TrimSpace(text), singleSpaced(plain), singleSpaced(blankArticles(plain))}
}

func singleSpaced(s string) string { return strings.Join(strings.FieldsFunc(s, reward.IsSpace), " ") }

// blankArticles overwrites a, an and the wherever Python's \b sets them off,
// which is beside any character that is not a letter or a number.
func blankArticles(s string) string {
	inside := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }
	blanked := []byte(s)
	for rest := s; rest != ""; {
		from := strings.TrimLeftFunc(rest, func(r rune) bool { return !inside(r) })
		rest = strings.TrimLeftFunc(from, inside)
		if word := from[:len(from)-len(rest)]; word == "a" || word == "an" || word == "the" {
			copy(blanked[len(s)-len(from):], "   "[:len(word)])
		}
	}
	return string(blanked)
}

// f1 is twice the words shared, with multiplicity, over the words in all.
func f1(got, want string) float64 {
	unmatched := map[string]int{}
	shared, total := 0, 0
	for word := range strings.FieldsSeq(want) {
		unmatched[word]++
		total++
	}
	for word := range strings.FieldsSeq(got) {
		if unmatched[word] > 0 {
			unmatched[word]--
			shared++
		}
		total++
	}
	return 2 * float64(shared) / float64(total)
}

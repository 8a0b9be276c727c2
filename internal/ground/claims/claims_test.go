package claims

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward/rewardtest"
)

type object = map[string]any

const table = "DOCMARK lists them: Ash has 1,200. Birch has 12%. Cedar has 7. Dove has oak."

var fact = regexp.MustCompile(`(\w+) has (\S+)\.`)

// byRule plays every role for facts like those of table. It proves the mechanism only.
func byRule(r *mock.Request) mock.Reply {
	data, items := judgetest.Data(r), []any{}
	switch {
	case data["first"] != "":
		return mock.Reply{JSON: object{"verdict": map[bool]string{true: "same", false: "different"}[data["first"] == "wood"]}}
	case data["response"] != "":
		for _, m := range fact.FindAllStringSubmatch(data["response"], -1) {
			items = append(items, object{"question": "What is in " + m[1], "answer": m[2]})
		}
		if len(items) == 0 {
			items = append(items, object{"question": "", "answer": ""})
		}
		return mock.Reply{JSON: object{"claims": items}}
	}
	for question := range strings.SplitSeq(data["questions"], "\n") {
		item := object{"evidence": "", "answer": "unknown"}
		for _, m := range fact.FindAllStringSubmatch(data["document 1"], -1) {
			if strings.HasSuffix(question, m[1]) {
				item = object{"evidence": m[0], "answer": m[2]}
			}
		}
		items = append(items, item)
	}
	return mock.Reply{JSON: object{"answers": items}}
}

func score(t *testing.T, keys string, server *mock.Server, documents any, answers ...string) []assay.Score {
	t.Helper()
	g := &assay.Group{Fields: object{"documents": documents}, Prompt: []assay.Message{
		{Role: "user", Content: "Read " + strings.ReplaceAll(table, " ", "\n") + " ASKMARK?"}, {Role: "tool", Content: "DOCMARK"},
	}}
	for _, answer := range answers {
		g.Rollouts = append(g.Rollouts, assay.Rollout{Text: answer})
	}
	return rewardtest.Group(t, judgetest.New(t, new(Settings), "{"+keys+"}", server), g)
}

func TestRewards(t *testing.T) {
	for _, c := range []struct {
		keys, answer, state string
		want                float64
	}{
		{"", "Ash has 1200. Cedar has 7.", "supported", 0},
		{"", "Ash has 1201. Cedar has 8.", "fault", -1},
		{"penalty: graded", "Ash has 1201. Cedar has 7.", "fault", -0.1},
		{"penalty: graded", "Ash has 1201. Cedar has 8. Cedar has 8.", "fault", -0.2},
		{"", "Cedar has 7. Elm has unknown.", "supported", 0},
		{"", "Elm has unknown.", "no_claims", -1},
		{"", "Elm has 3.", "fault", -1},
		{"", "Dove has steel.", "fault", -1},
		{"", "Dove has wood.", "supported", 0},
		{"claims: numbers", "Dove has steel. Cedar has 7.", "supported", 0},
		{"claims: numbers", "Cedar has 7.05.", "fault", -1},
		{"claims: numbers, match: march", "Cedar has 7.05.", "supported", 0},
		{"", "<think>Ash has 1.</think>Cedar has 7.", "supported", 0},
		{"", "<think>Cedar has 7.", "no_claims", -1},
		{"", "", "no_claims", -1},
		{"penalty: graded", "Who knows?", "no_claims", -1.3},
		{"min_claims: 0", "Who knows?", "no_claims", 0},
		{"min_claims: 2", "Cedar has 7. Cedar has 7.", "few_claims", -1},
	} {
		s := score(t, c.keys, &mock.Server{Script: byRule}, table, c.answer)[0]
		if s.Value == nil || *s.Value != c.want || s.Evidence["state"] != c.state || (s.Trajectories == nil) != strings.HasSuffix(c.state, "claims") {
			t.Errorf("%s on %q: %+v, want %v, %s", c.keys, c.answer, s, c.want, c.state)
		}
	}
}

func TestWorkedExample(t *testing.T) {
	samples := make([]sample, 3)
	for k, answers := range [][]string{{"1,200", "12%", "9"}, {"1200", "12", "7"}, {"cannot answer", "12", ""}} {
		for _, answer := range answers {
			samples[k].Answers = append(samples[k].Answers, finding{Answer: answer})
		}
		samples[k].reply = &llm.Reply{Text: fmt.Sprint("sample ", k+1)}
	}
	s := &scorer{Settings: &Settings{Claims: "numbers"}}
	for n, want := range []int{1, 3, -1} {
		p, err := s.poll(t.Context(), claim{Answer: []string{"1200", "12", "7"}[n]}, n, samples)
		if err != nil || p.sum != want || p.supported() != (want > 0) {
			t.Errorf("claim %d: %+v, %v", n+1, p, err)
		}
	}
	graded := &Settings{Penalty: "graded"}
	if got := trajectories(samples, s.value(1))[0]; got.Reward != -1 || got.Messages[0].Content != "sample 3" || graded.value(1) != -0.1 || graded.value(14) != -1.3 {
		t.Errorf("trajectory %+v, graded %v", got, graded.value(1))
	}
}

func TestTiesAndLostVotes(t *testing.T) {
	for _, c := range []struct {
		sum, lost            int
		supported, undecided bool
	}{{0, 0, false, false}, {2, 1, true, false}, {-2, 1, false, false}, {0, 1, false, true}, {1, 1, false, true}, {-1, 1, false, false}} {
		if p := (poll{sum: c.sum, lost: c.lost}); p.supported() != c.supported || p.undecided() != c.undecided {
			t.Errorf("%+v: supported %t, undecided %t", c, p.supported(), p.undecided())
		}
	}
}

func TestEachRoleIsBlind(t *testing.T) {
	server := &mock.Server{Script: byRule, Record: true}
	scores := score(t, "", server, []any{table}, "YMARK Ash has 4242.", "YMARK Dove has wood.")
	calls, prefixes := map[string]int{}, map[string]bool{}
	for _, r := range server.Requests() {
		role, sees, hidden := "comparer", "oak", "DOCMARK YMARK ASKMARK"
		if data := judgetest.Data(r); data["response"] != "" {
			role, sees, hidden = "proposer", "ASKMARK", "DOCMARK Birch"
		} else if data["questions"] != "" {
			role, sees, hidden = "checker", "DOCMARK", "YMARK ASKMARK 4242 wood"
			prefix, _, _ := strings.Cut(r.Prompt(), `<data name="questions">`)
			prefixes[prefix] = strings.Contains(prefix, table)
		}
		calls[role]++
		for _, marker := range append(strings.Fields(hidden), sees) {
			if strings.Contains(r.Prompt(), marker) != (marker == sees) {
				t.Errorf("%s and %s:\n%s", role, marker, r.Prompt())
			}
		}
	}
	if fmt.Sprint(calls) != "map[checker:6 comparer:1 proposer:2]" || len(prefixes) != 1 || strings.HasSuffix(fmt.Sprint(prefixes), ":false]") {
		t.Errorf("calls %v, prefixes %v", calls, prefixes)
	}
	if got := scores[0].Trajectories[0]; got.Role != "checker" || got.Reward != -1 || !strings.Contains(got.Messages[1].Content, table) || !strings.Contains(got.Messages[2].Content, "1,200") {
		t.Errorf("trajectory %+v", got)
	}
}

func TestAFailureIsNoScore(t *testing.T) {
	for _, failing := range []string{"response", "questions", "first"} {
		server := &mock.Server{Script: func(r *mock.Request) mock.Reply {
			if judgetest.Data(r)[failing] != "" {
				return mock.Reply{Fault: mock.Prose}
			}
			return byRule(r)
		}}
		if s := score(t, "", server, table, "Dove has wood.")[0]; s.Value != nil || s.Trajectories != nil {
			t.Errorf("the call with %s failed: %+v", failing, s)
		}
	}
	for _, documents := range []any{nil, " ", []any{}, "[]", []any{object{"text": ""}}, strings.Repeat("x", maxDocumentBytes+1)} {
		if s := score(t, "", new(mock.Server), documents, "Cedar has 7.")[0]; !strings.HasSuffix(s.Cause(), " documents") {
			t.Errorf("documents %.20v: %+v", documents, s)
		}
	}
	if s := score(t, "", &mock.Server{Script: byRule, Context: 1000}, strings.Repeat(table, 200), "Cedar has 7.")[0]; s.Value != nil {
		t.Errorf("long documents were cut: %+v", s)
	}
}

func TestAFailureExcusesNoFault(t *testing.T) {
	server := &mock.Server{Script: func(r *mock.Request) mock.Reply {
		if judgetest.Data(r)["first"] != "" {
			return mock.Reply{Fault: mock.Prose}
		}
		return byRule(r)
	}}
	const answer = "Dove has wood. Cedar has 8."
	if s := score(t, "", server, table, answer)[0]; s.Value == nil || *s.Value != -1 || fmt.Sprint(s.Evidence["supported"], s.Evidence["faults"]) != "0 1" {
		t.Errorf("a certain penalty: %+v", s)
	}
	if s := score(t, "penalty: graded", server, table, answer)[0]; s.Value != nil {
		t.Errorf("an uncertain penalty: %+v", s)
	}
}

func TestMatchers(t *testing.T) {
	for _, c := range []struct {
		a, b         string
		exact, loose bool
	}{
		{"0.01", "0.09", false, true}, {"3.14", "3.2", false, true}, {"10k", "10", false, true}, {"1,5", "15", false, true},
		{"", "", false, true}, {"10k", "10000", true, false}, {"$5", "5", true, false}, {"1.1", "1.2", false, true},
		{"2.5", "2.6", false, false}, {"$5", "€5", false, false}, {"-5", "5", false, false}, {"-$1.5m", "−1,500,000", true, false},
		{"5M", "5", false, false}, {"5M", "5 million", true, false}, {"$5b", "$5", false, false}, {"2B", "2bn", true, false},
		{"5m", "5", true, false}, {"–5", "5", false, false}, {"–5", "-5", true, false}, {"5–7", "5 to 7", true, false},
		{"5 m", "5 million", false, false}, {"3万", "30000", true, false}, {"5-7", "5", false, false}, {"0.50", ".5", true, true},
	} {
		if exact, loose := matchNumbers(c.a, c.b), matchLoosely(c.a, c.b); exact != c.exact || loose != c.loose {
			t.Errorf("%+v: exact %t, loose %t", c, exact, loose)
		}
	}
	for _, c := range [][3]string{{"The Nile.", "nile", "true true"}, {"12 km", "13 km", "false true"}, {"12 km", "12 miles", "false false"}, {"C++", "C", "false false"}} {
		if got := fmt.Sprint(matchText(c[0], c[1])); got != c[2] {
			t.Errorf("%q: %s", c, got)
		}
	}
}

func TestAQuestionNeverHoldsItsAnswer(t *testing.T) {
	for _, c := range [][3]string{
		{"Were 1,200 hired?", "1200 people", "Were ___ hired?"},
		{"Is it New York?", "new york", "Is it ___?"},
		{"How many in 2012?", "12", "How many in 2012?"},
		{"Who started it?", "Art", "Who started it?"},
	} {
		if got := blankOut(c[0], c[1]); got != c[2] {
			t.Errorf("%q: %q", c, got)
		}
	}
}

func FuzzWords(f *testing.F) {
	f.Add("-$1,200.5m, 5 m%, .5 or 3万", "5 m")
	f.Fuzz(func(t *testing.T, text, answer string) {
		end := 0
		for _, w := range words(text) {
			if w.start < end || w.end <= w.start || w.end > len(text) {
				t.Fatalf("%+v after %d", w, end)
			}
			end = w.end
		}
		blankOut(text, answer)
		withhold([]assay.Message{{Content: text}}, []string{answer})
	})
}

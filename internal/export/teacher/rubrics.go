package teacher

import (
	"context"
	"fmt"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/judge/transfer"
)

const (
	proxySFTFile = "proxy-sft.jsonl"
	proxyRLFile  = "proxy-rl.jsonl"
)

// A writerTask has the columns that the rubric_transfer reward reads.
type writerTask struct {
	export.Task
	Question  string `json:"question"`
	Response1 string `json:"response_1"`
	Response2 string `json:"response_2"`
}

// A placed pair has the better response in a drawn place, 1 or 2.
type placed struct {
	pair
	place int
}

func (p placed) asked() transfer.Pair {
	return transfer.Pair{Question: p.Group.Prompt, Responses: p.shown(p.place)}
}

// A solution is a pair that the teacher judged rightly, and how.
type solution struct {
	placed
	trace string
}

// Rubrics plans Proxy-GRM's splits (arXiv 2603.16600). The teacher judges each
// pair once. What it gets wrong is for the writer's RL, and the rest is dealt
// 5:10:10 to the proxy's SFT, the proxy's RL and the writer's cold start.
//
// Ours: the deal is by prompt, a rubric that names a response is left out, and
// the proxy learns the teacher's own comparison as its reasoning.
func Rubrics(set *eval.Set) (*Plan, error) {
	plan := newPlan(set, proxySFTFile, proxyRLFile, sftFile, rlFile)
	pairs, err := plan.report.pairs(set)
	plan.run = func(ctx context.Context, s *session) error {
		drawn := make([]placed, len(pairs))
		for i, p := range pairs {
			drawn[i] = placed{p, 1 + int(s.lot("place", p.question(), p.better, p.worse)[0]&1)}
		}
		var solved []solution
		err := each(ctx, s, "Judging pairs", drawn, func(ctx context.Context, p placed) (string, error) {
			return transfer.Demonstrate(ctx, s.Juror, p.asked())
		}, func(p placed, trace string) {
			switch found, asked := transfer.Parse(trace), p.asked(); {
			case found.Verdict != p.place:
				task := export.Task{ID: p.id, Prompt: turns(transfer.WriterRequest(asked)), Reference: p.place}
				s.write(rlFile, writerTask{task, p.question(), asked.Responses[0], asked.Responses[1]})
			case found.NamesResponse():
				s.LeftOut["the rubric names a response"]++
			default:
				solved = append(solved, solution{p, trace})
			}
		})
		if err == nil && len(solved) > 0 {
			s.deal(set, solved)
		}
		return err
	}
	return plan, err
}

func (s *session) deal(set *eval.Set, solved []solution) {
	cases := make([]*eval.Case, len(solved))
	for i, x := range solved {
		cases[i] = x.Case
	}
	parts, err := set.With(cases...).Split(s.Seed, 5, 10, 10)
	if err != nil {
		s.notef("the teacher was right on fewer than 3 prompts, too few to give the proxy any")
	}
	files, fileOf := []string{proxySFTFile, proxyRLFile, sftFile}, map[*eval.Case]string{}
	for k, part := range parts {
		for _, c := range part.Cases {
			fileOf[c] = files[k]
		}
	}
	for _, x := range solved {
		found := transfer.Parse(x.trace)
		switch request := transfer.ProxyRequest(x.asked(), found.Rubric); fileOf[x.Case] {
		case proxySFTFile:
			s.demonstrate(proxySFTFile, x.id, request, fmt.Sprintf(`{"reasoning":%s,"answer":"%d"}`, quoted(found.Comparison), x.place))
		case proxyRLFile:
			s.write(proxyRLFile, export.Task{ID: x.id, Prompt: turns(request), Reference: x.place})
		default:
			s.demonstrate(sftFile, x.id, transfer.WriterRequest(x.asked()), x.trace)
		}
	}
}

package eval

import (
	"math"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reftest"
)

func TestBaselinesOnRAGTruth(t *testing.T) {
	set, err := Load([]string{reftest.Path(t, "data/ragtruth-qa/dev.jsonl")}, LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	f := measure(t, set, "rewards: {short: {type: length, max: 500}}").Flagging
	number, length := f.Detectors[1], f.Detectors[2]
	if f.Hallucinated != 126 || number.Precision.Count != 24 || number.Precision.N != 25 || number.Recall.Count != 24 || math.Abs(*length.AUROC-0.72) > 0.005 {
		t.Errorf("%d hallucinated, precision %+v, AUROC %v", f.Hallucinated, number.Precision, *length.AUROC)
	}
}

// The mock supports every claim, so that only the empty answers are flagged.
func TestFlagging(t *testing.T) {
	judge := &mock.Server{Record: true}
	server := httptest.NewServer(judge)
	defer server.Close()
	spans := []any{object{"text": "LABELMARK"}}
	set := load(t,
		object{"question": "a", "passages": "p", "answers": []any{
			object{"text": "", "hallucinated": true, "spans": spans}, object{"text": "x", "hallucinated": true}, object{"text": "y", "hallucinated": false},
		}},
		object{"query": "b", "context": "p", "output": "", "hallucination_labels": "[]"},
		object{"source_info": object{"question": "c", "passages": "p"}, "response": "z", "labels": spans},
	)
	d := measure(t, set, "{models: {m: {url: '"+server.URL+"/v1'}}, rewards: {f: {type: faithfulness}}}").Flagging.Detectors[0]
	if d.Precision.Count != 1 || d.Precision.N != 2 || d.Recall.Count != 1 || d.Recall.N != 3 {
		t.Errorf("precision %+v, recall %+v", d.Precision, d.Recall)
	}
	for _, r := range judge.Requests() {
		if strings.Contains(r.Prompt(), "LABELMARK") {
			t.Errorf("a label was shown: %s", r.Prompt())
		}
	}
}

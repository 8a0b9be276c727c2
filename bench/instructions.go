package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"time"
)

// An ifevalRow is what the instructions reward reads of a row.
type ifevalRow struct {
	Reference struct {
		IDs    []string          `json:"instruction_id_list"`
		Kwargs []json.RawMessage `json:"kwargs"`
	} `json:"reference"`
	Responses []string `json:"responses"`
}

// detectsLanguage holds the constraints that may run the language detector.
var detectsLanguage = map[string]bool{
	"language:response_language":    true,
	"change_case:english_capital":   true,
	"change_case:english_lowercase": true,
}

// instructionSpeed times the instructions reward on IFEval's responses, with
// the constraints that detect a language apart from the others.
func instructionSpeed(s *session) error {
	var rows []ifevalRow
	for _, set := range []string{"ifeval", "ifeval-models"} {
		path, err := referenceFile(set, "cases.jsonl")
		if err != nil {
			return err
		}
		more, err := readLines[ifevalRow](path)
		if err != nil {
			return err
		}
		rows = append(rows, more...)
	}
	s.row("constraints\tmode\tresponses\teach\t")
	for _, language := range []bool{false, true} {
		set, responses, err := narrowed(rows, language)
		if err != nil {
			return err
		}
		for _, mode := range []string{"strict", "loose"} {
			each, err := s.timeInstructions(set, responses, mode)
			if err != nil {
				return err
			}
			kind, verdict := "language detection", ""
			if !language {
				kind, verdict = "all others", s.verdict(each < 200*time.Microsecond, "200 µs")
			}
			s.row("%s\t%s\t%d\t%.0f µs\t%s", kind, mode, responses, each.Seconds()*1e6, verdict)
		}
	}
	s.row("CPU time per response, reading, writing and loading the models included.")
	return nil
}

// narrowed returns the rows as JSON lines, with only the constraints that
// detect a language or only the others. A row left with none is dropped.
func narrowed(rows []ifevalRow, language bool) (set []byte, responses int, err error) {
	for _, row := range rows {
		kept := ifevalRow{Responses: row.Responses}
		for i, id := range row.Reference.IDs {
			if detectsLanguage[id] == language {
				kept.Reference.IDs = append(kept.Reference.IDs, id)
				kept.Reference.Kwargs = append(kept.Reference.Kwargs, row.Reference.Kwargs[i])
			}
		}
		if kept.Reference.IDs == nil {
			continue
		}
		line, err := json.Marshal(kept)
		if err != nil {
			return nil, 0, err
		}
		set, responses = append(append(set, line...), '\n'), responses+len(row.Responses)
	}
	return set, responses, nil
}

// timeInstructions returns the median CPU time for one response, over three
// runs on the set repeated to some 10,000 responses.
func (s *session) timeInstructions(set []byte, responses int, mode string) (time.Duration, error) {
	copies := 10_000 / responses
	input, recipe := filepath.Join(s.dir, "repeated.jsonl"), filepath.Join(s.dir, "instructions.yaml")
	if err := os.WriteFile(input, bytes.Repeat(set, copies), 0o666); err != nil {
		return 0, err
	}
	if err := os.WriteFile(recipe, []byte("rewards: {followed: {type: instructions, mode: "+mode+"}}"), 0o666); err != nil {
		return 0, err
	}
	var times []time.Duration
	for range 3 {
		u, err := s.score(input, recipe, "none", filepath.Join(s.dir, "scores.jsonl"))
		if err != nil {
			return 0, err
		}
		times = append(times, u.CPU/time.Duration(copies*responses))
	}
	return median(times), nil
}

package wire

import (
	"bytes"
	"encoding/json"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
)

// Decode reads a line so that [Append] gives the same bytes again. To that end
// the values in its evidence stay as JSON, good only for encoding.
func Decode(line []byte) (assay.Result, error) {
	type score struct {
		assay.Score
		Evidence map[string]verbatim `json:"evidence"`
	}
	var decoded struct {
		assay.Result
		Rollouts []struct {
			assay.Outcome
			Scores map[string]score `json:"scores"`
		} `json:"rollouts"`
	}
	if err := json.Unmarshal(line, &decoded); err != nil {
		return assay.Result{}, err
	}
	result := decoded.Result
	for _, r := range decoded.Rollouts {
		r.Outcome.Scores = make(map[string]assay.Score, len(r.Scores))
		for name, s := range r.Scores {
			s.Score.Evidence = make(assay.Evidence, len(s.Evidence))
			for key, value := range s.Evidence {
				s.Score.Evidence[key] = value
			}
			r.Outcome.Scores[name] = s.Score
		}
		result.Rollouts = append(result.Rollouts, r.Outcome)
	}
	return result, nil
}

// verbatim is a JSON value as it was read.
type verbatim []byte

func (v *verbatim) UnmarshalJSON(text []byte) error {
	*v = bytes.Clone(text)
	return nil
}

// EvidenceJSON returns one value of a score's evidence as JSON, whether the score is new or came from [Decode].
func EvidenceJSON(s assay.Score, key string) string {
	return string(appendEvidence(nil, s.Evidence[key]))
}

func appendEvidence(b []byte, value any) []byte {
	if text, ok := value.(verbatim); ok {
		return append(b, text...)
	}
	return jsonx.Append(b, value)
}

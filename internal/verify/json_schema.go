package verify

import (
	"strings"
	"sync"
	"unicode"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// JSONSchema scores 1 when the reply is JSON that satisfies a schema, and
// otherwise 0.
type JSONSchema struct {
	Schema any `key:"schema" help:"The JSON Schema, as a mapping or as JSON text. Without it each row's reference is its schema."`
}

// New implements [reward.Settings].
func (j *JSONSchema) New(reward.Env) (assay.Scorer, error) {
	if j.Schema == nil {
		return reward.Rule(schemaFromReference), nil
	}
	if _, err := newValidator(j.Schema); err != nil {
		return nil, settings.Errorf("schema", "%v", err)
	}
	validators := sync.Pool{New: func() any {
		v, _ := newValidator(j.Schema) // It has just compiled.
		return v
	}}
	return reward.Pointwise(func(r *assay.Rollout) assay.Score {
		v := validators.Get().(*validator)
		defer validators.Put(v)
		return v.score(r)
	}), nil
}

func schemaFromReference(g *assay.Group) (func(*assay.Rollout) assay.Score, error) {
	if reward.Absent(g.Reference) {
		return nil, reward.NoReference()
	}
	v, err := newValidator(g.Reference)
	if err != nil {
		return nil, reward.BadReference("%v", err)
	}
	return v.score, nil
}

func (v *validator) score(r *assay.Rollout) assay.Score {
	text, finished := reward.Reply(r.Text)
	if !finished {
		return reward.Wrong(reward.Unfinished)
	}
	// Unwrapping comes second, since a JSON string may itself hold a tag.
	strict := jsonx.Options{Strict: true}
	value, err := strict.Parse(text)
	if err != nil {
		text, _, _ = reward.Answer(text)
		text = strings.TrimSpace(unfence(text))
		value, err = strict.Parse(text)
	}
	if text == "" {
		return reward.Wrong("no answer: the reply is blank")
	}
	evidence := assay.Evidence{"extracted": reward.Excerpt(strings.TrimSpace(text))}
	if err != nil {
		evidence["reason"] = "is not JSON: " + err.Error()
		return reward.Value(0, evidence)
	}
	if hasHugeNumber(value) {
		evidence["reason"] = "has a number too large or too long to check"
		return reward.Value(0, evidence)
	}
	if broken := v.validate(value, len(text)); broken != nil {
		evidence["path"], evidence["reason"] = reward.Excerpt(broken.path), reward.Excerpt(broken.problem)
		return reward.Value(0, evidence)
	}
	evidence["reason"] = "satisfies the schema"
	return reward.Value(1, evidence)
}

// unfence returns the code in the last Markdown fence that is marked as JSON or
// not marked, or all of the text if there is none.
func unfence(text string) string {
	const fence = "```"
	code := text
	for rest := text; ; {
		_, opened, found := strings.Cut(rest, fence)
		if !found {
			return code
		}
		body := strings.TrimLeftFunc(strings.TrimLeft(opened, "`"), unicode.IsLetter)
		language := strings.Trim(opened[:len(opened)-len(body)], "`")
		// A fence closes at the end of a line, where no JSON string can hold one.
		end := 0
		for line := range strings.Lines(body) {
			if end += len(line); strings.HasSuffix(strings.TrimSpace(line), fence) {
				break
			}
		}
		if language == "" || strings.EqualFold(language, "json") {
			code = strings.TrimRight(strings.TrimSpace(body[:end]), "`")
		}
		rest = body[end:]
	}
}

// ReadsReference implements [reward.MayReadReference].
func (j *JSONSchema) ReadsReference() bool { return j.Schema == nil }

package pointwise

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// reference returns the labels of a reference. Each entry of a list is one label; text is divided as an answer is.
func (t codeTable) reference(reference any) ([]label, error) {
	if reward.Absent(reference) {
		return nil, reward.NoReference()
	}
	var want []label
	if text, ok := reward.Structured(reference).(string); ok {
		want = listReader{codes: t}.read(text, 0)
	} else {
		for _, entry := range entries(reward.Structured(reference)) {
			want = append(want, t.resolve(entry))
		}
	}
	if want = distinct(want); len(want) == 0 {
		return nil, reward.BadReference("it names no label")
	}
	return want, nil
}

var codeFence = regexp.MustCompile("(?s)```(?:json)?(.*?)```")

// answer returns the labels that a rollout asserts.
func (t codeTable) answer(r *assay.Rollout, want []label) (got []label) {
	text, _, _ := reward.Answer(r.Text)
	if fenced := codeFence.FindAllStringSubmatch(text, -1); fenced != nil {
		text = fenced[len(fenced)-1][1]
	}
	for _, entry := range entries(reward.Structured(text)) {
		got = append(got, listReader{t, want}.read(entry, 0)...)
	}
	return distinct(got)
}

// entries returns the texts in a JSON value. Of an object it takes the answer,
// code or name, and failing those, every list.
func entries(v any) (texts []string) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			texts = append(texts, entries(item)...)
		}
		return texts
	case map[string]any:
		for _, key := range []string{"answer", "code", "name"} {
			if !reward.Absent(v[key]) {
				return entries(v[key])
			}
		}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if _, isList := v[key].([]any); isList || len(v) == 1 {
				texts = append(texts, entries(v[key])...)
			}
		}
		return texts
	}
	return []string{trimmed(v)}
}

func distinct(labels []label) []label {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(labels, func(l label) bool {
		repeated := seen[l.identity()]
		seen[l.identity()] = true
		return repeated
	})
}

var (
	// dividers cut text into ever smaller pieces. A negation reaches across only the last.
	dividers = []*regexp.Regexp{
		regexp.MustCompile(`\n`),
		regexp.MustCompile(`(?i)[,，;；。]|\bbut\b`),
		regexp.MustCompile(`(?i)(?:^|\s)(?:and|or)\s|、|或者?`),
	}
	preamble = regexp.MustCompile(`(?i)^\s*(?:[-*•]\s|\d+[.)]\s|\d+、)?\s*(?:(?:final )?(?:answer|diagnos[ie]s|labels|drugs|tests|答案|诊断)\s*[:：])?`)
	negation = regexp.MustCompile(`^(?:(?:no|not|without|denies|negative for|ruled? out|excluded?)(?:[ :]|$)|未见|否认|已?排除|不是|不考虑|没有)|` +
		`(?:\b(?:ruled out|excluded|absent|unlikely)|排除|除外)\)?$`)
)

// A listReader finds the labels in text.
type listReader struct {
	codes codeTable
	want  []label
}

// read divides text, from a level of the dividers on, but keeps a known name
// whole, whatever commas or negative words it has.
func (r listReader) read(text string, level int) (labels []label) {
	l := r.codes.resolve(preamble.ReplaceAllString(text, ""))
	switch {
	case r.known(l.folded):
		return []label{l}
	case level >= len(dividers)-1 && r.negated(l.folded):
		return nil
	case level == len(dividers):
		return []label{l}
	}
	for _, piece := range dividers[level].Split(l.text, -1) {
		labels = append(labels, r.read(piece, level+1)...)
	}
	return labels
}

func (r listReader) known(folded string) bool {
	return r.codes[folded] != nil || slices.ContainsFunc(r.want, func(w label) bool { return w.folded == folded })
}

// negated takes 无 for "no" only before a known name, since it also begins names, as in 无菌性脑膜炎.
func (r listReader) negated(folded string) bool {
	rest, denied := strings.CutPrefix(folded, "无")
	return denied && r.known(rest) || negation.MatchString(folded)
}

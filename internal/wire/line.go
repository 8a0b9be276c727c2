// Package wire encodes results as JSON, several times as fast as encoding/json.
package wire

import (
	"strconv"
	"sync"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/jsonx"
)

// A Line is a result in JSON, with a gap for each rollout's advantage and what
// follows from it. The gaps let it be encoded in parallel and long before whitening settles them.
// Once complete, it decodes to what encoding/json would make of the result.
type Line struct {
	Text *[]byte
	Gaps []int // offsets in Text
}

var lineBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Release lets a later line reuse the memory.
func (l Line) Release() { lineBuffers.Put(l.Text) }

// Complete appends the line with its gaps filled.
func (l Line) Complete(b []byte, estimate advantage.Result) []byte {
	return l.fill(b, func(b []byte, i int) []byte {
		var o assay.Outcome
		Settle(&o, &estimate, i)
		return appendSettled(b, &o)
	})
}

// Settle gives an outcome the fields that go in its gap, from rollout i of an estimate.
func Settle(o *assay.Outcome, estimate *advantage.Result, i int) {
	if o.Advantage = estimate.Rollouts[i].Advantage; estimate.Clips != nil {
		clip := &estimate.Clips[i]
		o.Clip, o.ClipTerms = &clip.Width, &assay.ClipTerms{Signal: clip.Signal, Difficulty: clip.Difficulty}
	}
	if estimate.Spans != nil {
		o.SpanAdvantages = estimate.Spans[i]
	}
}

func appendSettled(b []byte, o *assay.Outcome) []byte {
	if b = appendOptional(jsonx.AppendFloat(b, o.Advantage), "clip", o.Clip); o.ClipTerms != nil {
		b = jsonx.AppendFloat(append(b, `,"clip_terms":{"signal":`...), o.ClipTerms.Signal)
		b = append(jsonx.AppendFloat(appendKey(b, "difficulty"), o.ClipTerms.Difficulty), '}')
	}
	return appendSpans(b, "span_advantages", o.SpanAdvantages)
}

// Draft returns the line with 0 in its gaps.
func (l Line) Draft() []byte {
	return l.fill(make([]byte, 0, len(*l.Text)+len(l.Gaps)), func(b []byte, _ int) []byte { return append(b, '0') })
}

func (l Line) fill(b []byte, appendGap func(b []byte, rollout int) []byte) []byte {
	start := 0
	for i, gap := range l.Gaps {
		b = appendGap(append(b, (*l.Text)[start:gap]...), i)
		start = gap
	}
	return append(b, (*l.Text)[start:]...)
}

// Append appends a result's line, with its newline.
func Append(b []byte, r assay.Result) []byte {
	l := Encode(r)
	defer l.Release()
	return l.fill(b, func(b []byte, i int) []byte { return appendSettled(b, &r.Rollouts[i]) })
}

// Encode returns a result's line, without its advantages.
func Encode(r assay.Result) Line {
	l := Line{lineBuffers.Get().(*[]byte), make([]int, len(r.Rollouts))}
	b := (*l.Text)[:0]
	if r.Error != "" {
		b = strconv.AppendInt(append(b, `{"line":`...), int64(r.Line), 10)
		*l.Text = append(appendText(b, "error", r.Error), "}\n"...)
		return l
	}
	b = jsonx.AppendString(append(b, `{"id":`...), r.ID)
	if r.Step != nil {
		b = strconv.AppendInt(appendKey(b, "step"), *r.Step, 10)
	}
	if b = appendOptional(appendOptional(b, "kappa", r.Kappa), "pass_rate", r.PassRate); r.Weighting != nil {
		b = appendWeighting(appendKey(b, "weighting"), r.Weighting)
	}
	b = append(b, `,"rollouts":[`...)
	for i, o := range r.Rollouts {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendKey(appendNullable(append(b, `{"reward":`...), o.Reward), "advantage")
		l.Gaps[i] = len(b)
		b = strconv.AppendBool(appendKey(b, "kept"), o.Kept)
		if o.Passed != nil {
			b = strconv.AppendBool(appendKey(b, "passed"), *o.Passed)
		}
		b = appendText(b, "failed_gate", o.FailedGate)
		if o.OverlongPenalty != 0 {
			b = jsonx.AppendFloat(appendKey(b, "overlong_penalty"), o.OverlongPenalty)
		}
		if len(o.Normalised) > 0 {
			b = jsonx.AppendObject(appendKey(b, "normalised"), o.Normalised, jsonx.AppendFloat)
		}
		if len(o.Z) > 0 {
			b = jsonx.AppendObject(appendKey(b, "z"), o.Z, jsonx.AppendFloat)
		}
		b = appendOptional(b, "snr", o.SNR)
		b = append(jsonx.AppendObject(appendKey(b, "scores"), o.Scores, appendScore), '}')
	}
	b = append(b, "]}\n"...)
	*l.Text = b
	return l
}

func appendWeighting(b []byte, w *assay.Weighting) []byte {
	if b = jsonx.AppendString(append(b, `{"id":`...), w.ID); w.Step != nil {
		b = strconv.AppendInt(appendKey(b, "step"), *w.Step, 10)
	}
	b = jsonx.AppendObject(appendKey(b, "rewards"), w.Rewards, func(b []byte, r assay.Weight) []byte {
		b = jsonx.AppendFloat(append(b, `{"mean":`...), r.Mean)
		b = jsonx.AppendFloat(appendKey(b, "std"), r.Std)
		b = jsonx.AppendFloat(appendKey(b, "weight"), r.Weight)
		b = appendOptional(b, "weakness", r.Weakness)
		b = appendOptional(b, "risk", r.Risk)
		return append(appendOptional(b, "redundancy", r.Redundancy), '}')
	})
	return append(b, '}')
}

func appendScore(b []byte, s assay.Score) []byte {
	b = appendNullable(append(b, `{"value":`...), s.Value)
	b = appendOptional(appendText(b, "error", s.Error), "imputed", s.Imputed)
	if s.Skipped {
		b = append(b, `,"skipped":true`...)
	}
	if s.Unsettled {
		b = append(b, `,"unsettled":true`...)
	}
	if len(s.Evidence) > 0 {
		b = jsonx.AppendObject(appendKey(b, "evidence"), s.Evidence, appendEvidence)
	}
	b = appendSpans(b, "spans", s.Spans)
	if len(s.Trajectories) > 0 {
		b = jsonx.AppendList(appendKey(b, "trajectories"), s.Trajectories, appendTrajectory)
	}
	return append(b, '}')
}

// appendTrajectory respells what encoding/json writes, which leaves U+0085 to
// end a line for Python, and escapes every tag.
func appendTrajectory(b []byte, t assay.Trajectory) []byte {
	encoded, _ := t.MarshalJSON() // it has no way to fail
	parsed, _ := jsonx.Parse(string(encoded))
	record := parsed.(map[string]any)
	record["reward"] = t.Reward
	return jsonx.Append(b, record)
}

func appendSpans(b []byte, key string, spans []assay.Span) []byte {
	if len(spans) == 0 {
		return b
	}
	return jsonx.AppendList(appendKey(b, key), spans, func(b []byte, span assay.Span) []byte {
		b = strconv.AppendInt(append(b, `{"start":`...), int64(span.Start), 10)
		b = strconv.AppendInt(appendKey(b, "end"), int64(span.End), 10)
		return append(jsonx.AppendFloat(appendKey(b, "value"), span.Value), '}')
	})
}

// appendKey starts a member that is not its object's first.
func appendKey(b []byte, key string) []byte {
	return append(append(append(b, `,"`...), key...), `":`...)
}

func appendText(b []byte, key, text string) []byte {
	if text == "" {
		return b
	}
	return jsonx.AppendString(appendKey(b, key), text)
}

func appendOptional(b []byte, key string, x *float64) []byte {
	if x == nil {
		return b
	}
	return jsonx.AppendFloat(appendKey(b, key), *x)
}

func appendNullable(b []byte, x *float64) []byte {
	if x == nil {
		return append(b, "null"...)
	}
	return jsonx.AppendFloat(b, *x)
}

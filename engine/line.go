package engine

import (
	"strconv"
	"sync"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/jsonx"
)

// A line is a result in JSON, with a gap for each rollout's advantage. The
// gaps let it be encoded in parallel and long before whitening settles them.
// Once complete, it decodes to what encoding/json would make of the result.
type line struct {
	text *[]byte
	gaps []int // offsets in text
}

var lineBuffers = sync.Pool{New: func() any { return new([]byte) }}

// release lets a later line reuse the memory.
func (l line) release() { lineBuffers.Put(l.text) }

// complete appends the line with its gaps filled.
func (l line) complete(b []byte, estimate advantage.Result) []byte {
	start := 0
	for i, gap := range l.gaps {
		b = jsonx.AppendFloat(append(b, (*l.text)[start:gap]...), estimate.Rollouts[i].Advantage)
		start = gap
	}
	return append(b, (*l.text)[start:]...)
}

func encode(r assay.Result) line {
	l := line{lineBuffers.Get().(*[]byte), make([]int, len(r.Rollouts))}
	b := (*l.text)[:0]
	if r.Error != "" {
		b = strconv.AppendInt(append(b, `{"line":`...), int64(r.Line), 10)
		*l.text = append(appendText(b, "error", r.Error), "}\n"...)
		return l
	}
	b = jsonx.AppendString(append(b, `{"id":`...), r.ID)
	if r.Step != nil {
		b = strconv.AppendInt(appendKey(b, "step"), *r.Step, 10)
	}
	b = append(appendOptional(b, "kappa", r.Kappa), `,"rollouts":[`...)
	for i, o := range r.Rollouts {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendKey(appendNullable(append(b, `{"reward":`...), o.Reward), "advantage")
		l.gaps[i] = len(b)
		b = strconv.AppendBool(appendKey(b, "kept"), o.Kept)
		b = appendText(b, "failed_gate", o.FailedGate)
		if o.OverlongPenalty != 0 {
			b = jsonx.AppendFloat(appendKey(b, "overlong_penalty"), o.OverlongPenalty)
		}
		if len(o.Z) > 0 {
			b = jsonx.AppendObject(appendKey(b, "z"), o.Z, jsonx.AppendFloat)
		}
		b = appendOptional(b, "snr", o.SNR)
		b = append(jsonx.AppendObject(appendKey(b, "scores"), o.Scores, appendScore), '}')
	}
	b = append(b, "]}\n"...)
	*l.text = b
	return l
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
		b = jsonx.AppendObject(appendKey(b, "evidence"), s.Evidence, jsonx.Append)
	}
	return append(b, '}')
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

package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/settings"
)

// modelMark comes before each model and version in a reward's fingerprint.
const modelMark = "+"

// fingerprint returns a short hash of a value that encodes to JSON.
func fingerprint(value any) string {
	sum := sha256.Sum256(jsonx.Append(nil, value))
	return hex.EncodeToString(sum[:8])
}

// identity returns those of a scorer's settings that decide its values. The
// order of keys, the spelling of numbers and a default written out do not.
func (b *builder) identity(node settings.Node, s *scorer, fields []settings.Field) map[string]any {
	identity := map[string]any{}
	for _, f := range fields {
		value := node.Get(f.Key)
		switch {
		case !value.Present(), f.Default != "" && strings.EqualFold(value.Text(), f.Default):
		case f.Enum != nil && value.Text() != "":
			identity[f.Key] = strings.ToLower(value.Text())
		default:
			identity[f.Key] = withNumbers(value.Value())
		}
	}
	identity["type"] = s.typeName
	if !s.askRejected {
		delete(identity, "threshold") // A gate's does not change its values.
	}
	if s.fallback != nil {
		identity["fallback"] = s.fallback.identity
	}
	if b.prefilled && s.traits&readsText != 0 {
		identity["thinking"] = "prefilled"
	}
	if s.cutOffIsWrong {
		identity["truncated"] = "wrong"
	}
	return identity
}

// fingerprintOf returns a column's fingerprint: a hash of its settings, then
// what a replay cannot know: its models by name, and the versions of its files.
func fingerprintOf(c *column, when string) string {
	var parts []string
	for s := c.scorer; s != nil; s = s.fallback {
		parts = append(parts, s.versions...)
		for _, m := range s.models {
			parts = append(parts, m.Identity)
		}
	}
	slices.Sort(parts)
	hash := fingerprint([]any{c.scorer.identity, when, c.needNames})
	return strings.Join(slices.Insert(slices.Compact(parts), 0, hash), modelMark)
}

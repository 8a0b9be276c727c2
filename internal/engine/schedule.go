package engine

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/settings"
)

// schedule orders the columns for scoring: gates first, and each reward after
// those that it needs.
func (b *builder) schedule(nodes []settings.Node) error {
	names := make([]string, len(b.columns))
	for i, c := range b.columns {
		names[i] = c.name
	}
	var visit func(c *column, path []string) error
	visit = func(c *column, path []string) error {
		if slices.Contains(b.order, c) {
			return nil
		}
		needs := nodes[c.index].Get("needs")
		if slices.Contains(path, c.name) {
			return needs.Errorf("these rewards need each other: %s", strings.Join(append(path, c.name), " → "))
		}
		for _, name := range c.needNames {
			i := slices.Index(names, name)
			if i < 0 {
				return needs.Errorf("no reward is named %.60q; %s", name, settings.Suggest(name, names))
			}
			if err := visit(b.columns[i], append(path, c.name)); err != nil {
				return err
			}
			c.needs = append(c.needs, b.columns[i])
		}
		if b.order = append(b.order, c); c.gate {
			b.lastGate = c
		}
		return nil
	}
	for _, gates := range []bool{true, false} {
		for _, c := range b.columns {
			if c.gate != gates {
				continue
			}
			if err := visit(c, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

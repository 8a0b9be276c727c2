package viewer

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/audit"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/store"
)

// A reportPage has one of Eval and Audit.
type reportPage struct {
	frame
	Saved store.Report
	Eval  *eval.Report
	Audit *audit.Report

	recipe string
}

func (s *site) report(ctx context.Context, id int64) (*reportPage, error) {
	saved, err := s.store.Report(ctx, id)
	if err != nil {
		return nil, err
	}
	p := &reportPage{frame: s.frame(saved.Kind, ""), Saved: saved}
	if s.offline {
		p.Anchor = strings.TrimPrefix(s.reportLink(id), "#")
	}
	switch saved.Kind {
	case "eval":
		p.Eval = new(eval.Report)
		err = json.Unmarshal(saved.Body, p.Eval)
		p.Title, p.recipe = "Eval · "+saved.Name, p.Eval.Recipe
	case "audit":
		p.Audit = new(audit.Report)
		err = json.Unmarshal(saved.Body, p.Audit)
		p.Title, p.recipe = "Audit · "+saved.Name, p.Audit.Recipe
	default:
		err = fmt.Errorf("its kind, %q, is new to this assay", saved.Kind)
	}
	if err != nil {
		return nil, fmt.Errorf("report %d cannot be read: %w", id, err)
	}
	return p, nil
}

package synth

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

const (
	maxTriples = 5_000_000
	maxName    = 500 // bytes
)

// columns are the names of each field of a [Triple], best first. Those with x and y are PrimeKG's.
var columns = [...][]string{
	{"subject", "head", "x name", "source", "h", "s"},
	{"relation", "predicate", "rel", "r", "p"},
	{"object", "tail", "y name", "target", "t", "o"},
	{"subject type", "head type", "x type", "source type"},
	{"object type", "tail type", "y type", "target type"},
}

func isColumn(name string) bool {
	return slices.ContainsFunc(columns[:], func(names []string) bool { return slices.Contains(names, label(name)) })
}

// Read reads triples in any format of package records, or as three columns
// with tabs and no header. It passes over a bad row, and returns why.
func Read(ctx context.Context, r io.Reader) (g *Graph, rejected []*assay.RowError, _ error) {
	r, added := withHeader(r)
	source, err := records.New(r, records.Options{Expects: isColumn})
	if err != nil {
		return nil, nil, err
	}
	defer source.Close()
	g = new(Graph)
	rows := 0
	for record, err := range source.All() {
		if rows++; rows > maxTriples {
			return nil, nil, fmt.Errorf("it has more than %s rows, the limit; take a part of the graph", prose.Number(maxTriples))
		}
		var t Triple
		if err == nil {
			t, err = triple(record)
		}
		if row, ok := errors.AsType[*assay.RowError](err); ok {
			row.Line -= added
			rejected = append(rejected, row)
		} else if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, nil, err
		} else {
			g.Add(t)
		}
	}
	switch {
	case len(g.entities) == 0 && len(rejected) > 0:
		return nil, nil, fmt.Errorf("no row is a triple; %w", rejected[0])
	case len(g.rare()) == 0:
		return nil, nil, errors.New("no entity is in two triples, so there is no chain to ask about")
	}
	return g, rejected, nil
}

// withHeader names the columns of a file that starts with a bare triple, as the
// link-prediction benchmarks do. It returns how many lines it added.
func withHeader(r io.Reader) (io.Reader, int) {
	const bom = "\ufeff"
	buffered := bufio.NewReader(r)
	start, _ := buffered.Peek(buffered.Size())
	line, _, _ := strings.Cut(strings.TrimLeft(string(start), bom+"\r\n"), "\n")
	cells := strings.Split(line, "\t")
	names := func(cell string) bool { return len(cell) > 1 && isColumn(strings.Trim(cell, "\"\r")) }
	bare := len(cells) == 3 && !slices.Contains(cells, "") && !strings.ContainsAny(line, "\x00{") &&
		(!names(cells[0]) && !names(cells[2])) && (!isColumn(cells[0]) || !isColumn(cells[2]))
	if !bare {
		return buffered, 0
	}
	if bytes.HasPrefix(start, []byte(bom)) {
		_, _ = buffered.Discard(len(bom)) // they were peeked, so are there
	}
	return io.MultiReader(strings.NewReader("subject\trelation\tobject\n"), buffered), 1
}

func triple(record records.Record) (Triple, error) {
	reject := func(format string, args ...any) (Triple, error) {
		return Triple{}, &assay.RowError{Line: record.Line, Cause: "bad triple", Detail: fmt.Sprintf(format, args...)}
	}
	keys := slices.Sorted(maps.Keys(record.Fields))
	cells := make(map[string]any, len(keys))
	for _, key := range keys {
		cells[label(key)] = record.Fields[key]
	}
	var parts [len(columns)]string
	for i, names := range columns {
		at := slices.IndexFunc(names, func(name string) bool { _, ok := cells[name]; return ok })
		if at >= 0 {
			parts[i], _ = reward.Text(cells[names[at]])
		}
		switch required := i < 3; {
		case required && at < 0:
			return reject("found the columns %s, want subject, relation and object", prose.Shorten(strings.Join(keys, ", "), 200))
		case required && label(parts[i]) == "":
			return reject("the %s is empty, or is no text or number", names[0])
		case len(parts[i]) > maxName:
			return reject("the %s is longer than the limit of %d bytes", names[0], maxName)
		}
	}
	return Triple{parts[0], parts[1], parts[2], parts[3], parts[4]}, nil
}

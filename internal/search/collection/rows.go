// Package collection reads the files of a retrieval test collection: corpora,
// queries, judgements and runs, as Multi-CPR, BEIR, TREC and Search-R1 write them.
//
// A bad row stops the reading, with its file and line: a figure from part of a
// collection would pass for one from the whole.
package collection

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/dataset/records"
)

// A column is known by any of its names, of which the first is the usual one.
type column []string

var (
	passageID   = column{"pid", "_id", "id", "docid", "doc_id", "docno", "corpus_id", "passage_id"}
	passageText = column{"text", "contents", "passage", "content", "body"}
	title       = column{"title"}
	queryID     = column{"qid", "query_id", "_id", "id"}
	queryText   = column{"query", "question", "text"}
	relevant    = column{"relevant"}
	pairedID    = column{"pid", "corpus_id", "docid", "doc_id", "docno", "passage_id"}
	grade       = column{"score", "relevance", "rel", "grade", "label"}
)

var underscores = strings.NewReplacer("-", "_", " ", "_")

func plain(name string) string { return underscores.Replace(strings.ToLower(strings.TrimSpace(name))) }

// A row has named fields, or is a line of a file without a header.
type row struct {
	records.Record
	line string
}

// each calls f with each row of a file, and puts the file and line to its error.
func each(path string, columns []column, f func(row) error) error {
	names := slices.Concat(columns...)
	source, err := records.Open(path, records.Options{Headless: true, Expects: func(name string) bool { return slices.Contains(names, plain(name)) }})
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer source.Close()
	rows := 0
	for r, err := range source.All() {
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		line, _ := r.Fields[records.WholeLine].(string)
		if err := f(row{r, line}); err != nil {
			return fmt.Errorf("%s: line %d: %w", path, r.Line, err)
		}
		rows++
	}
	if rows == 0 {
		return fmt.Errorf("%s: the file has no rows", path)
	}
	return nil
}

// value returns a column's value, or nil.
func (r row) value(c column) any {
	for _, name := range c {
		if v, ok := r.Fields[name]; ok {
			return v
		}
		for key := range r.Fields {
			if plain(key) == name {
				// Of several spellings, the same one each time.
				keys := slices.Sorted(maps.Keys(r.Fields))
				return r.Fields[keys[slices.IndexFunc(keys, func(key string) bool { return plain(key) == name })]]
			}
		}
	}
	return nil
}

// texts returns the values of columns, which must be text or numbers.
func (r row) texts(columns ...column) ([]string, error) {
	texts := make([]string, len(columns))
	for i, c := range columns {
		var ok bool
		if texts[i], ok = scalar(r.value(c)); !ok {
			return nil, fmt.Errorf("found no text under any of %s; the row has %s", strings.Join(c, ", "), strings.Join(slices.Sorted(maps.Keys(r.Fields)), ", "))
		}
	}
	return texts, nil
}

func scalar(v any) (string, bool) {
	if n, ok := v.(json.Number); ok {
		return string(n), true
	}
	s, ok := v.(string)
	return s, ok
}

package collection

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/search/measure"
)

// A Query is a question put to a corpus.
type Query struct {
	ID, Text string
	// Grades is empty if the query is not judged.
	Grades measure.Grades
}

// Queries reads queries, in order. Their grades come from the file of
// judgements, qrels, or if that is "" from their own field `relevant`.
func Queries(path, qrels string) (queries []Query, err error) {
	var judged map[string]measure.Grades
	if qrels != "" {
		if judged, err = Judgements(qrels); err != nil {
			return nil, err
		}
	}
	lines := map[string]int{}
	err = each(path, []column{queryID, queryText, relevant}, func(r row) (err error) {
		var q Query
		if q.ID, q.Text, err = r.identified(queryID, queryText); err != nil {
			return err
		}
		if first, ok := lines[q.ID]; ok {
			return fmt.Errorf("the id %q is also on line %d; give each query its own", q.ID, first)
		}
		if lines[q.ID], q.Grades = r.Line, judged[q.ID]; qrels == "" {
			q.Grades, err = ownGrades(r.value(relevant))
		}
		delete(judged, q.ID)
		queries = append(queries, q)
		return err
	})
	if err == nil && len(judged) > 0 {
		err = fmt.Errorf("%s lacks %d of the queries that %s judges; give the files of one split", path, len(judged), qrels)
	}
	return queries, err
}

// ownGrades reads an id, a list of ids, or an object of ids and grades.
func ownGrades(v any) (grades measure.Grades, err error) {
	if cell, ok := v.(string); ok && (strings.HasPrefix(cell, "[") || strings.HasPrefix(cell, "{") || cell == "") {
		v = records.Infer(cell, jsonx.DefaultMaxDepth)
	}
	grades = measure.Grades{}
	switch v := v.(type) {
	case nil:
	case map[string]any:
		for id, value := range v {
			text, _ := scalar(value)
			if grades[id], err = parseGrade(text); err != nil {
				return nil, errors.New("the grades in relevant must be whole numbers")
			}
		}
	case []any:
		for _, item := range v {
			id, ok := scalar(item)
			if !ok {
				return nil, errors.New("relevant must be a list of passage ids, or an object of ids and grades")
			}
			grades[strings.TrimSpace(id)] = 1
		}
	default:
		return ownGrades([]any{v})
	}
	return grades, nil
}

func parseGrade(text string) (int, error) {
	g, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || g != math.Trunc(g) || math.Abs(g) > math.MaxInt32 {
		return 0, fmt.Errorf("the grade %q is not a whole number", text)
	}
	return int(g), nil
}

// Judgements reads a qrels file, and returns the grades by query.
func Judgements(path string) (map[string]measure.Grades, error) {
	judged := map[string]measure.Grades{}
	return judged, each(path, []column{queryID, pairedID, grade}, func(r row) error {
		query, passage, value, err := r.triple(4, 3, "qid, 0, pid, grade")
		if err != nil {
			return err
		}
		g, err := parseGrade(value)
		if err != nil {
			return err
		}
		if judged[query] == nil {
			judged[query] = measure.Grades{}
		}
		if before, ok := judged[query][passage]; ok && before != g {
			return fmt.Errorf("passage %q is graded both %d and %d for query %q; keep one", passage, before, g, query)
		}
		judged[query][passage] = g
		return nil
	})
}

// triple returns a query's id, a passage's id and a number. A line has just
// those, or is in TREC's form: width cells, with the number at a place.
func (r row) triple(width, place int, form string) (query, passage, number string, err error) {
	cells := strings.Split(strings.TrimSpace(r.line), "\t")
	if len(cells) != 3 && len(cells) != width {
		cells = strings.Fields(r.line)
	}
	switch {
	case r.line == "":
		if cells, err = r.texts(queryID, pairedID, grade); err != nil {
			return "", "", "", err
		}
	case len(cells) == width:
		cells = []string{cells[0], cells[2], cells[place]}
	case len(cells) != 3:
		return "", "", "", fmt.Errorf("found %d cells; write %s, or just qid, pid and the number", len(cells), form)
	}
	if query, passage = strings.TrimSpace(cells[0]), strings.TrimSpace(cells[1]); query == "" || passage == "" {
		err = errors.New("an id is empty")
	}
	return query, passage, strings.TrimSpace(cells[2]), err
}

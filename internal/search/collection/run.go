package collection

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/search"
)

// Run reads a run, and returns each query's hits, which have only ids and
// scores. If the file holds distances, the scores are their negatives.
func Run(path string, distances bool) (map[string][]search.Hit, error) {
	run, lines := map[string][]search.Hit{}, map[[2]string]int{}
	return run, each(path, []column{queryID, pairedID, grade}, func(r row) error {
		query, passage, value, err := r.triple(6, 4, "qid, Q0, pid, rank, score, tag")
		if err != nil {
			return err
		}
		score, err := strconv.ParseFloat(value, 64)
		if err != nil || math.IsNaN(score) {
			return fmt.Errorf("the score %q is not a number", value)
		}
		pair := [2]string{query, passage}
		if first, ok := lines[pair]; ok {
			return fmt.Errorf("query %q already has passage %q, on line %d; list a passage once", query, passage, first)
		}
		if lines[pair] = r.Line; distances {
			score = -score
		}
		run[query] = append(run[query], search.Hit{Passage: search.Passage{ID: passage}, Score: score})
		return nil
	})
}

// WriteRun writes one query's hits in TREC's form.
func WriteRun(w io.Writer, query string, hits []search.Hit) error {
	var lines []byte
	for i, h := range hits {
		if strings.ContainsFunc(query+h.ID, unicode.IsSpace) {
			return fmt.Errorf("a run cannot hold query %q with passage %q; use ids without white space", query, h.ID)
		}
		lines = fmt.Appendf(lines, "%s Q0 %s %d %v assay\n", query, h.ID, i+1, h.Score)
	}
	_, err := w.Write(lines)
	return err
}

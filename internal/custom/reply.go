package custom

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// readScores finds n scores at a path in a server's reply. A null or a number
// that is not finite is the server's answer, and makes a missing score; a
// reply of any other shape is an error.
func readScores(reply any, path string, n int) ([]assay.Score, error) {
	found, err := locate(reply, path)
	if err != nil {
		return nil, err
	}
	values, isList := found.([]any)
	if !isList {
		values = []any{found}
	}
	if len(values) != n {
		return nil, fmt.Errorf("the number of scores is %d, not %d", len(values), n)
	}
	scores := make([]assay.Score, n)
	for i, v := range values {
		switch x, ok := assay.Number(v); {
		case v == nil:
			scores[i] = assay.Missing("no value", "the server answered null")
		case !ok:
			return nil, fmt.Errorf("%s is no number; give the number's path in score", reward.Show(v))
		case math.IsNaN(x) || math.IsInf(x, 0):
			scores[i] = assay.Missing("not a number", fmt.Sprintf("the server answered %v", x))
		default:
			scores[i].Value = &x
		}
		scores[i].Evidence = assay.Evidence{"reason": "the server's reply"}
		if _, isObject := reply.(map[string]any); isObject && n == 1 {
			scores[i].Evidence["reply"] = reward.Show(reply)
		}
	}
	return scores, nil
}

func locate(reply any, path string) (any, error) {
	if path != "" {
		if v, ok := descend(reply, strings.Split(path, ".")); ok {
			return v, nil
		}
		return nil, fmt.Errorf("it has nothing at %s; give the number's path in score", path)
	}
	object, ok := reply.(map[string]any)
	if !ok {
		return reply, nil
	}
	score, hasScore := object["score"]
	other, hasReward := object["reward"]
	switch {
	case hasScore == hasReward:
		return nil, errors.New("it has neither score nor reward, or both; give the number's path in score")
	case hasScore:
		return score, nil
	}
	return other, nil
}

// descend follows a path. In a list, a number picks one item and a name is
// followed in each.
func descend(v any, path []string) (any, bool) {
	if len(path) == 0 {
		return v, true
	}
	switch v := v.(type) {
	case map[string]any:
		if inner, ok := v[path[0]]; ok {
			return descend(inner, path[1:])
		}
	case []any:
		if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < len(v) {
			return descend(v[i], path[1:])
		}
		each, ok := make([]any, len(v)), true
		for i := 0; i < len(v) && ok; i++ {
			each[i], ok = descend(v[i], path)
		}
		return each, ok
	}
	return nil, false
}

package records

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/assay/assay/internal/jsonx"
)

// Infer returns the value that a cell spells: nil if it is blank, a number, a
// boolean, a list or an object in JSON or Python, or else the text itself.
// maxDepth is as in [Options].
func Infer(cell string, maxDepth int) any {
	switch text := strings.TrimSpace(cell); {
	case text == "":
		return nil
	case jsonx.IsNumber(text):
		return json.Number(text)
	case strings.EqualFold(text, "true"):
		return true
	case strings.EqualFold(text, "false"):
		return false
	case text[0] == '[' || text[0] == '{':
		parser := jsonx.Options{MaxDepth: cmp.Or(maxDepth, jsonx.DefaultMaxDepth)}
		if v, err := parser.Parse(text); err == nil {
			return v
		}
		if v, err := parser.Parse(pythonToJSON(text)); err == nil {
			return v
		}
	}
	return cell
}

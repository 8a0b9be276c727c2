package records

import (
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
		if v, err := (jsonx.Options{MaxDepth: maxDepth}).ParseLiteral(text); err == nil {
			return v
		}
	}
	return cell
}

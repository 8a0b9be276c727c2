package pin

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type spy struct {
	testing.TB
	failed bool
}

func (s *spy) Errorf(string, ...any) { s.failed = true }

func TestOnlyAdditionsAreWritten(t *testing.T) {
	for _, c := range []struct {
		offered        string
		update, passes bool
		after          string
	}{
		{"c a", false, true, "a c"},
		{"a b c", false, false, "a c"},
		{"c b a b", true, true, "a b c"},
		{"a", true, false, "a c"},
		{"a d", true, false, "a c"},
	} {
		file, s := filepath.Join(t.TempDir(), "pins.txt"), &spy{TB: t}
		if err := os.WriteFile(file, []byte("a\r\nc\r\n"), 0o666); err != nil {
			t.Fatal(err)
		}
		Check(s, file, strings.Fields(c.offered), c.update)
		if text, _ := os.ReadFile(file); s.failed == c.passes || !slices.Equal(strings.Fields(string(text)), strings.Fields(c.after)) {
			t.Errorf("%+v: failed is %v, and the file has %q", c, s.failed, text)
		}
	}
}

func TestSchema(t *testing.T) {
	var node map[string]any
	err := json.Unmarshal([]byte(`{"description": "prose", "required": ["a"], "properties": {
		"a": {"type": "string", "enum": ["x", "y"], "default": "x"},
		"description": {"anyOf": [{"items": {"type": ["number", "null"]}}]}}}`), &node)
	want := []string{
		`r.a = x`, `r.a = y`, `r.a: required default="x" type="string"`,
		`r.description anyOf[0] items: type=["number","null"]`, `r.description: optional`,
	}
	if got := slices.Sorted(slices.Values(Schema("r", node))); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

package server

import (
	"encoding/json"
	"flag"
	"testing"

	"github.com/assay/assay/internal/pin"
)

var update = flag.Bool("update", false, "add new routes and fields to testdata/openapi.txt")

func TestOpenAPIIsPinned(t *testing.T) {
	var document struct {
		Paths      map[string]map[string]any
		Components map[string]map[string]any
	}
	if err := json.Unmarshal([]byte(start(t, mathRecipe, options{}).do(200, "GET /openapi.json", "")), &document); err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, part := range []map[string]map[string]any{document.Paths, document.Components} {
		for name, node := range part {
			lines = append(lines, pin.Schema(name, node)...)
		}
	}
	pin.Check(t, "testdata/openapi.txt", lines, *update)
}

package llamacpp

import (
	"io/fs"
	"testing"
)

func FuzzHubName(f *testing.F) {
	f.Add("owner/repo@v1/folder/model.gguf")
	f.Add("owner/repo/../../model.gguf")
	f.Fuzz(func(t *testing.T, text string) {
		name, err := parseHubName("hf://" + text)
		if err != nil {
			return
		}
		if again, err := parseHubName(name.String()); err != nil || *again != *name || !fs.ValidPath(name.repo+"/"+name.revision+"/"+name.path) {
			t.Errorf("%q reads as %+v, and then as %+v, %v", text, name, again, err)
		}
	})
}

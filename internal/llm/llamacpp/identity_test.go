package llamacpp

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestIdentityFollowsContents(t *testing.T) {
	isolate(t)
	t.Chdir(t.TempDir())
	for _, size := range []int{10, worthRemembering} {
		padding := strings.Repeat(".", size/2)
		first := must(Identity(writeFile(t, "a.gguf", "GGUF"+padding+"a"+padding)))
		if err := os.Rename("a.gguf", "b.gguf"); err != nil {
			t.Fatal(err)
		}
		for _, how := range []string{"read", "remembered"} {
			if must(Identity("b.gguf")) != first {
				t.Errorf("size %d, %s: moving the file changed its identity", size, how)
			}
		}
		writeFile(t, "b.gguf", "GGUF"+padding+"b"+padding)
		if err := os.Chtimes("b.gguf", time.Time{}, time.Now().Add(time.Minute)); err != nil {
			t.Fatal(err)
		}
		if must(Identity("b.gguf")) == first {
			t.Errorf("size %d: changing a byte kept the identity", size)
		}
	}
}

func TestIdentity(t *testing.T) {
	isolate(t)
	t.Chdir(t.TempDir())
	writeFile(t, "my/own/m.gguf", "GGUF")
	writeFile(t, "m-00001-of-00002.gguf", "GGUF")
	writeFile(t, "pointer.gguf", "version https://git-lfs")
	for gguf, want := range map[string]string{
		"hf://o/r/m.gguf":        "hf://o/r@main/m.gguf",
		"o/r@v1.0/q8/m.gguf":     "hf://o/r@v1.0/q8/m.gguf",
		"my/own/m.gguf":          "sha256:", // a file wins over a bare Hub name
		"hf://my/own/m.gguf":     "hf://my/own@main/m.gguf",
		"hf://o/r":               "names no GGUF file",
		"hf://o/r/../../m.gguf":  "names no GGUF file",
		"hf://o/r@../m.gguf":     "names no GGUF file",
		"./models/absent/m.gguf": "there is no file",
		"m-00001-of-00002.gguf":  "there is no file m-00002-of-00002.gguf",
		"pointer.gguf":           "git lfs pull",
		"my":                     "is a folder",
	} {
		got, err := Identity(gguf)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("Identity(%q) = %q, want %q", gguf, got, want)
		}
	}
}

package llamacpp

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
)

const hubForm = "hf://OWNER/REPO/FILE.gguf"

var hubPattern = regexp.MustCompile(`^(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w.-]*))?/([^\\:]+\.gguf)$`)

// A hubName is a file in a Hugging Face repository.
type hubName struct {
	repo, revision, path string
}

// parseHubName returns nil if gguf is meant as a local file.
func parseHubName(gguf string) (*hubName, error) {
	name, explicit := strings.CutPrefix(gguf, "hf://")
	if _, err := os.Lstat(gguf); err == nil && !explicit {
		return nil, nil
	}
	switch m := hubPattern.FindStringSubmatch(name); {
	case m != nil && fs.ValidPath(name):
		return &hubName{repo: m[1], revision: cmp.Or(m[2], "main"), path: m[3]}, nil
	case explicit:
		return nil, fmt.Errorf("%s names no GGUF file; write %s, with @REVISION after REPO to pin it", gguf, hubForm)
	}
	return nil, nil
}

func (n *hubName) String() string { return "hf://" + n.repo + "@" + n.revision + "/" + n.path }

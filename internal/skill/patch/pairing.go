package patch

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/assay/assay/internal/skill"
)

// unpaired says why a change is wrong in the files that it helped to make: a
// new file needs a link, a link needs its file, and no link may leave the folder.
func unpaired(c change, before, after map[string]string) (Reason, string) {
	switch c.op {
	case Create:
		if !reachable(after)[c.file] {
			return Unlinked, ""
		}
	case DeleteFile:
		for _, name := range slices.Sorted(maps.Keys(after)) {
			if mentions(name, after[name], c.file) {
				return BrokenLink, name + " still names it"
			}
		}
		return "", ""
	}
	// The whole file is read, since a change may be part of a link, or lie in a fence.
	old := skill.Links(before[c.file])
	for _, link := range skill.Links(splice(before[c.file], []change{c})) {
		if slices.Contains(old, link) {
			continue
		}
		if target, inside := skill.Resolve(c.file, link); !inside {
			return Outside, "it links to " + link
		} else if !holds(after, target) && !holds(after, path.Clean(link)) {
			return BrokenLink, link + " would not exist"
		}
	}
	return "", ""
}

// holds reports whether there is such a file or folder.
func holds(files map[string]string, target string) bool {
	for name := range files {
		if strings.HasPrefix(name+"/", target+"/") {
			return true
		}
	}
	return false
}

// mentions reports whether a file links to another, or gives its path, which serves an agent as well.
func mentions(name, text, target string) bool {
	return strings.Contains(text, target) || Editable(name) && slices.ContainsFunc(skill.Links(text), func(link string) bool {
		resolved, _ := skill.Resolve(name, link)
		return resolved == target
	})
}

// reachable returns the files to which a reader of SKILL.md can be led.
func reachable(files map[string]string) map[string]bool {
	seen := map[string]bool{}
	for queue := []string{"SKILL.md", "skill.md"}; len(queue) > 0; queue = queue[1:] {
		for name := range files {
			if !seen[name] && mentions(queue[0], files[queue[0]], name) {
				seen[name] = true
				queue = append(queue, name)
			}
		}
	}
	return seen
}

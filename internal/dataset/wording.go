package dataset

import (
	"fmt"
	"strings"
)

// mapping spells the argument of --map, quoted if a shell would need it.
func mapping(r role, name string) string {
	if strings.ContainsAny(name, " *") {
		return fmt.Sprintf("'%s=%s'", r, name)
	}
	return fmt.Sprintf("%s=%s", r, name)
}

// listOf joins quoted names for a message, leaving out those past the first few.
func listOf(names []string, conjunction string) string {
	const most = 24
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprint(len(names)-most, " more"))
	}
	switch n := len(quoted); n {
	case 0:
		return "no columns"
	case 1:
		return quoted[0]
	default:
		return strings.Join(quoted[:n-1], ", ") + " " + conjunction + " " + quoted[n-1]
	}
}

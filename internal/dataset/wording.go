package dataset

import (
	"fmt"
	"slices"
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

// notes are remarks for the user, each made once.
type notes []string

// maxNotes bounds the notes of a file whose every row has other columns.
const maxNotes = 32

func (n *notes) addf(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); len(*n) < maxNotes && !slices.Contains(*n, note) {
		*n = append(*n, note)
	}
}

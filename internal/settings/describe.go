package settings

import (
	"fmt"
	"strings"

	"github.com/assay/assay/internal/prose"
)

// Help describes fields as indented text for a terminal.
func Help(fields []Field) string {
	var b strings.Builder
	for _, f := range fields {
		text := f.Help
		if f.Enum != nil {
			text += " One of " + strings.Join(f.Enum, ", ") + "."
		}
		if f.Default != "" {
			text += " Default: " + f.Default + "."
		}
		b.WriteString(prose.Wrap(fmt.Sprintf("  %-16s ", f.Key), text))
	}
	return b.String()
}

// Table describes fields as a Markdown table.
func Table(fields []Field) string {
	var b strings.Builder
	b.WriteString("| Key | Default | Meaning |\n|---|---|---|\n")
	for _, f := range fields {
		preset, text := "", strings.NewReplacer("|", `\|`, "<", "&lt;").Replace(f.Help)
		if f.Required {
			preset = "required"
		} else if f.Default != "" {
			preset = "`" + f.Default + "`"
		}
		if f.Enum != nil {
			text += " One of `" + strings.Join(f.Enum, "`, `") + "`."
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s |\n", f.Key, preset, text)
	}
	return b.String()
}

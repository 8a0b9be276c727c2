package cli

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

const exitCodesHelp = `
Exit codes: 0 done; 3 done, with something missing or rejected; 4 done, and a
check found a fault; 2 bad usage or recipe; 1 any other failure.
`

// printHelp prints the overview, or else kong's help for a command.
func printHelp(opts kong.HelpOptions, parsed *kong.Context) error {
	command := parsed.Selected()
	if command == nil {
		_, err := io.WriteString(parsed.Stdout, overview(parsed.Model.Node))
		return err
	}
	err := kong.DefaultHelpPrinter(opts, parsed)
	if err == nil && slices.ContainsFunc(command.Flags, func(f *kong.Flag) bool { return f.Name == "json" }) {
		_, err = io.WriteString(parsed.Stdout, exitCodesHelp)
	}
	return err
}

// overview lists the commands by their job, within 24 lines of 80 columns.
func overview(root *kong.Node) string {
	var b strings.Builder
	b.WriteString("assay turns groups of rollouts into rewards, advantages and their evidence.\n")
	b.WriteString("Usage: assay COMMAND [flags], as in: assay score rollouts.jsonl --recipe math\n\n")
	var others []string
	previous := ""
	for _, command := range root.Children {
		job := command.Tag.Get("job")
		switch job {
		case "":
			others = append(others, command.Name)
			continue
		case previous:
			job = ""
		default:
			previous = job
		}
		fmt.Fprintf(&b, "%-9s%-11s%s\n", job, command.Name, command.Help)
	}
	fmt.Fprintf(&b, "Also: %s. \"assay COMMAND --help\" has flags and examples.\n", strings.Join(others, ", "))
	return b.String()
}

// valueHelp ends a flag's help with what it takes and its default.
func valueHelp(v *kong.Value) string {
	var facts []string
	if words := tagWords(v, "oneof"); len(words) > 0 {
		facts = append(facts, alternatives(words))
	}
	if b := boundsOf(v); b.most < math.MaxInt32 {
		facts = append(facts, b.String())
	}
	if v.Default != "" {
		facts = append(facts, "default: "+v.Default)
	}
	if facts == nil {
		return v.Help
	}
	return strings.TrimSuffix(v.Help, ".") + " (" + strings.Join(facts, "; ") + ")."
}

package cli

import (
	"cmp"
	"embed"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// The scripts only pass the line to `assay __complete`, so they never go out of date.
//
//go:embed completions
var completionScripts embed.FS

// completeWord is the first argument of the scripts' calls. It is no part of the promised command line.
const completeWord = "__complete"

type completionCommand struct {
	Shell string `arg:"" oneof:"bash,zsh,fish" help:"The shell."`
}

func (*completionCommand) Help() string {
	return `It completes commands, flags, their choices, built-in recipes and files.

Examples, each for the shell's start-up file:

  eval "$(assay completion bash)"
  eval "$(assay completion zsh)"    # after compinit
  assay completion fish | source`
}

func (c *completionCommand) Run() error {
	script, err := completionScripts.ReadFile("completions/assay." + c.Shell)
	if err == nil {
		_, err = os.Stdout.Write(script)
	}
	return err
}

// A completion is what may stand in a word's place.
type completion struct {
	words []string
	files bool
}

// String is what the scripts read: whether to add files, and then a word a line.
func (c completion) String() string {
	kind := "words"
	if c.files {
		kind = "files"
	}
	return strings.Join(append([]string{kind}, c.words...), "\n") + "\n"
}

// complete completes the last of the words that follow "assay".
func complete(root *kong.Node, words []string) completion {
	if len(words) == 0 {
		words = []string{""}
	}
	at, word := cursor{command: root}, words[len(words)-1]
	for _, before := range words[:len(words)-1] {
		at.pass(before)
	}
	switch name, _, joined := strings.Cut(word, "="); {
	case at.flag != nil && word == "=":
		return completeValue(at.flag.Value, "", "")
	case at.flag != nil:
		return completeValue(at.flag.Value, "", word)
	case joined && at.flagNamed(name) != nil:
		return completeValue(at.flagNamed(name).Value, name+"=", word)
	case strings.HasPrefix(word, "-"):
		var names []string
		for _, flag := range at.flags() {
			names = append(names, "--"+flag.Name)
		}
		return completion{words: beginning(names, "", word)}
	}
	var c completion
	if arguments := at.leaf().Positional; at.arguments < len(arguments) {
		c = completeValue(arguments[at.arguments], "", word)
	} else if n := len(arguments); n > 0 && arguments[n-1].IsCumulative() {
		c = completeValue(arguments[n-1], "", word)
	}
	for _, child := range at.command.Children {
		if at.arguments == 0 && strings.HasPrefix(child.Name, word) {
			c.words = append(c.words, child.Name)
		}
	}
	return c
}

// A cursor is where in the model some words have led.
type cursor struct {
	command   *kong.Node
	arguments int
	flag      *kong.Flag // that waits for its value
	split     bool       // the next word goes on with the last
}

func (c *cursor) pass(word string) {
	child := slices.IndexFunc(c.command.Children, func(n *kong.Node) bool { return n.Name == word })
	switch {
	case word == "=" || word == ":": // Bash makes words of these.
		c.split = c.flag == nil
	case c.flag != nil || c.split:
		c.flag, c.split = nil, false
	case len(word) > 1 && word[0] == '-':
		if flag := c.flagNamed(word); flag != nil && !flag.IsBool() {
			c.flag = flag
		}
	case child >= 0 && c.arguments == 0:
		c.command = c.command.Children[child]
	case word != "help" || c.command.Parent != nil:
		c.arguments++
	}
}

// leaf is the command that would run.
func (c *cursor) leaf() *kong.Node { return cmp.Or(c.command.DefaultCmd, c.command) }

func (c *cursor) flags() []*kong.Flag { return slices.Concat(c.leaf().AllFlags(true)...) }

func (c *cursor) flagNamed(word string) *kong.Flag {
	for _, flag := range c.flags() {
		if word == "--"+flag.Name || flag.Short != 0 && word == "-"+string(flag.Short) {
			return flag
		}
	}
	return nil
}

// completeValue completes a word in which a value follows a prefix.
func completeValue(v *kong.Value, prefix, word string) completion {
	if comma := strings.LastIndex(word, ","); comma >= 0 && v.IsSlice() {
		prefix = word[:comma+1]
	}
	isPath := func(kind string) bool { return kind == "FILE" || kind == "DIR" || kind == "PATH" }
	return completion{
		words: beginning(append(tagWords(v, "oneof"), tagWords(v, "hint")...), prefix, word),
		files: v.Tag.Has("reads") || slices.ContainsFunc(strings.Split(v.Tag.PlaceHolder, "|"), isPath),
	}
}

// beginning puts a prefix before each choice, and keeps those that then begin with a word.
func beginning(choices []string, prefix, word string) (kept []string) {
	for _, choice := range choices {
		if strings.HasPrefix(prefix+choice, word) {
			kept = append(kept, prefix+choice)
		}
	}
	return kept
}

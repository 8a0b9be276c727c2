package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/export/grader"
	"github.com/assay/assay/internal/judge/pairwise"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search/service"
	"github.com/assay/assay/internal/settings"
)

// A flag or an argument states what it takes in a tag, from which come its
// check, its error, the end of its help and its completion:
//
//	range:"1..64"   a number within bounds; the upper may be left out
//	oneof:"a,b"     one of some words, in any letter case
//	hint:"a,b"      words to complete, though others are allowed
//	reads:""        a path that must exist, or a URL; reads:"-" also takes standard input
//
// A tag may name a [variable], as ${recipes}.

// variable returns a list or a bound that another package owns.
func variable(name string) string {
	switch name {
	case "recipes":
		return commas(engine.Recipes())
	case "rubrics":
		return commas(pairwise.Rubrics())
	case "forms":
		return commas(eval.Forms)
	case "hacks":
		return commas(hackNames())
	case "faults":
		return commas(mock.AllFaults)
	case "quirks":
		return commas(mock.AllQuirks)
	case "max_top_k":
		return strconv.Itoa(service.MaxTopK)
	case "stages":
		return strconv.Itoa(grader.Stages)
	}
	panic("cli: a tag names the unknown variable " + name)
}

func commas[S ~string](words []S) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, ",")
}

// tagWords returns the words of a value's oneof or hint.
func tagWords(v *kong.Value, tag string) []string {
	return strings.FieldsFunc(os.Expand(v.Tag.Get(tag), variable), func(r rune) bool { return r == ',' })
}

// alternatives writes "a, b or c".
func alternatives(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// bounds are the least and the most that a number may be.
type bounds struct{ least, most float64 }

func boundsOf(v *kong.Value) bounds {
	b := bounds{math.Inf(-1), math.Inf(1)}
	least, most, _ := strings.Cut(os.Expand(v.Tag.Get("range"), variable), "..")
	if x, err := strconv.ParseFloat(least, 64); err == nil {
		b.least = x
	}
	if x, err := strconv.ParseFloat(most, 64); err == nil {
		b.most = x
	}
	return b
}

func (b bounds) String() string {
	switch {
	case math.IsInf(b.least, 0):
		return "a finite number"
	case math.IsInf(b.most, 0):
		return prose.Number(int(b.least)) + " or more"
	}
	return prose.Number(int(b.least)) + " to " + prose.Number(int(b.most))
}

// checkValues holds each flag and argument that was given to its tags.
func checkValues(parsed *kong.Context) error {
	var given []*kong.Value
	for _, step := range parsed.Path {
		v := step.Positional
		if step.Flag != nil {
			v = step.Flag.Value
		}
		if v != nil && !slices.Contains(given, v) {
			given = append(given, v)
		}
	}
	stdinTaken := false
	for _, v := range given {
		for _, item := range itemsOf(v) {
			if err := checkValue(v, item); err != nil {
				return err
			}
			if v.Tag.Has("reads") && item.String() == standardStream {
				if stdinTaken {
					return badValue(v, item, "standard input can be read only once; give a file")
				}
				stdinTaken = true
			}
		}
	}
	return nil
}

// itemsOf returns the items of a list, or else the one value.
func itemsOf(v *kong.Value) (items []reflect.Value) {
	if !v.IsSlice() {
		return []reflect.Value{reflect.Indirect(v.Target)}
	}
	for _, item := range v.Target.Seq2() {
		items = append(items, item)
	}
	return items
}

func checkValue(v *kong.Value, item reflect.Value) error {
	switch {
	case item.CanInt() || item.CanFloat():
		x, b := item.Convert(reflect.TypeFor[float64]()).Float(), boundsOf(v)
		if math.IsInf(x, 0) || !(b.least <= x && x <= b.most) {
			return badValue(v, item, "want "+b.String())
		}
	case v.Tag.Has("oneof"):
		return choose(v, item)
	case v.Tag.Has("reads"):
		return checkReadable(v, item)
	}
	return nil
}

// choose sets an item to the word that it spells.
func choose(v *kong.Value, item reflect.Value) error {
	plain := func(word string) string {
		return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(word)), "_", "-")
	}
	words := tagWords(v, "oneof")
	for _, word := range words {
		if plain(word) == plain(item.String()) {
			item.SetString(word)
			return nil
		}
	}
	if len(words) > 4 {
		return badValue(v, item, settings.Suggest(item.String(), words))
	}
	return badValue(v, item, "want "+alternatives(words))
}

func checkReadable(v *kong.Value, item reflect.Value) error {
	path, takesStdin := item.String(), v.Tag.Get("reads") == standardStream
	switch _, err := os.Stat(path); {
	case path == standardStream && !takesStdin:
		return badValue(v, item, "this cannot be standard input; give a file")
	case path == standardStream, !errors.Is(err, fs.ErrNotExist), strings.Contains(path, "://"):
		return nil
	case takesStdin:
		return badValue(v, item, "no such file; give a path, or - for standard input")
	}
	return badValue(v, item, "no such file; check the path")
}

// badValue gives every such error its shape, as in "--turns 0: want 1 to 1,000".
func badValue(v *kong.Value, item reflect.Value, problem string) error {
	what := cmp.Or(fmt.Sprint(item), `""`)
	if v.Flag != nil {
		what = "--" + v.Name + " " + what
	}
	return usagef("%s: %s", what, problem)
}

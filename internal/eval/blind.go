package eval

import (
	"cmp"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// A blind is what a recipe may see of a case: the prompt, the responses, and
// the columns that it asks for.
type blind struct {
	// columns are the row's or a response's. givens have a value for each response.
	columns, givens []string
	// refused are the ids and models' names that a request's body asks for.
	refused []string
	// references are the columns that reference_field names.
	references []string
	// reference shows the row's own. tags shows it only where it lists tags.
	reference, tags, hideReference bool
	// sources are the Python files, and mentioned the words in them.
	sources   []string
	mentioned map[string]bool
	// pairwise reports a judge of pairs, and seesPlace another reward that could
	// tell where in its group a response stands.
	pairwise, seesPlace bool
}

var (
	// whenName matches the names in a condition, and the quoted texts to pass over.
	whenName = regexp.MustCompile("\"(?:\\\\.|[^\"])*\"|'(?:\\\\.|[^'])*'|`[^`]*`|\\.?[\\pL_][\\pL\\d_]*")
	bodyName = regexp.MustCompile(`\$([\pL_][\pL\d_.]*)`)
	word     = regexp.MustCompile(`[\pL_][\pL\d_]*`)
	identity = regexp.MustCompile(`(?i)(^|[_.])([uq]?id|models?|model_name)$`)
)

// isIdentity reports whether a column says which row it is, or who wrote a
// response. verl's reward_model holds the reference.
func isIdentity(column string) bool { return identity.MatchString(column) && column != "reward_model" }

func newBlind(e *engine.Engine, opts Options) *blind {
	b := &blind{columns: slices.Clone(opts.Show), mentioned: map[string]bool{}, reference: e.NeedsReference(), hideReference: opts.HideReference}
	// The engine has accepted the recipe, so it parses.
	recipe, _ := settings.Parse(e.Recipe())
	rewards, _ := recipe.Get("rewards").Entries()
	for _, r := range rewards {
		for _, name := range whenName.FindAllString(r.Get("when").Text(), -1) {
			if !strings.ContainsAny(name[:1], "\"'`.") {
				b.columns = append(b.columns, name)
			}
		}
		for scorer := r; scorer.Present(); scorer = scorer.Get("fallback") {
			b.admit(r.Key, scorer, e.Recipe())
		}
	}
	for _, file := range b.sources {
		b.admitPython(reward.Env{Dir: opts.Dir}.Path(file))
	}
	slices.Sort(b.columns)
	b.columns = slices.Compact(b.columns)
	return b
}

// admitPython allows the columns that a function's file mentions, ids and
// models aside. Without a file, the function gets what verl would pass.
func (b *blind) admitPython(path string) {
	source, err := os.ReadFile(path)
	if err != nil {
		source = []byte("data_source ground_truth extra_info")
	}
	for _, name := range word.FindAllString(string(source), -1) {
		if b.reference = b.reference || name == "reference" || name == "ground_truth"; !isIdentity(name) {
			b.mentioned[name] = true
		}
	}
}

// admit allows what one reward, or one fallback, reads.
func (b *blind) admit(name string, scorer settings.Node, recipe []byte) {
	keys, _ := scorer.Entries()
	for _, key := range keys {
		if key.Key == "reference_field" {
			b.references = append(b.references, key.Text())
		} else if strings.HasSuffix(key.Key, "_field") {
			b.columns = append(b.columns, key.Text())
		}
	}
	switch scorer.Get("type").Text() {
	case "given":
		b.givens = append(b.givens, cmp.Or(scorer.Get("field").Text(), name))
	case "choice":
		b.columns = append(b.columns, "options", "choices")
	case "rubric":
		b.columns = append(b.columns, "rubric", "rubrics", "criteria")
	case "format":
		b.tags = b.tags || !scorer.Get("tags").Present()
	case "pairwise":
		b.pairwise = true
	case "python":
		b.sources, b.seesPlace = append(b.sources, scorer.Get("file").Text()), true
	case "http":
		b.seesPlace = b.seesPlace || scorer.Get("per").Text() == "group"
		for _, match := range bodyName.FindAllSubmatch(recipe, -1) {
			if name := string(match[1]); !isIdentity(name) {
				b.columns = append(b.columns, name)
			} else if !slices.Contains(b.columns, name) {
				b.refused = append(b.refused, name)
			}
		}
	}
}

// view returns some of a case's responses as a group that holds only what the
// recipe may see. It reports whether that includes a reference.
func (b *blind) view(c *Case, id string, responses []int) (_ *assay.Group, assisted bool) {
	from := c.Group
	g := &assay.Group{ID: id, Prompt: from.Prompt, Fields: map[string]any{"prompt": from.Fields["prompt"]}}
	object, _ := reward.Structured(from.Reference).(map[string]any)
	if !b.hideReference && (b.reference || b.tags && object["tags"] != nil) {
		g.Reference, assisted = from.Reference, !reward.Absent(from.Reference)
	}
	admit := func(into, fields map[string]any) {
		names := slices.Concat(b.references, b.columns)
		for name := range fields {
			if b.mentioned[name] {
				names = append(names, name)
			}
		}
		for i, name := range names {
			v := field(fields, name)
			// The row's responses and their rewards are in an order that may follow the labels.
			if v == nil || strings.EqualFold(name, "responses") || strings.EqualFold(name, "rewards") {
				continue
			}
			isReference := i < len(b.references) || reflect.DeepEqual(v, from.Reference) && name != "text"
			switch {
			case isReference && !b.hideReference:
				into[name], assisted = v, assisted || !reward.Absent(v)
			case !isReference && name != "options" && name != "choices":
				into[name] = reordered(v, responses, len(from.Rollouts))
			case !isReference:
				into[name] = v
			}
		}
	}
	admit(g.Fields, from.Fields)
	for _, i := range responses {
		own := from.Rollouts[i]
		r := own
		r.Fields, r.Rewards = map[string]any{}, map[string]float64{}
		admit(r.Fields, own.Fields)
		for name, x := range own.Rewards {
			if b.mentioned[name] || slices.Contains(b.columns, "rewards."+name) {
				r.Rewards[name] = x
			}
		}
		for _, name := range b.givens {
			if x, ok := own.Rewards[name]; ok {
				r.Rewards[name] = x
			} else if v := field(own.Fields, name); v != nil {
				r.Fields[name] = v
			} else if list, _ := reward.Structured(field(from.Fields, name)).([]any); len(list) == len(from.Rollouts) {
				r.Fields[name] = list[i]
			}
		}
		g.Rollouts = append(g.Rollouts, r)
	}
	return g, assisted
}

// reordered returns a row's list of a number for each of n responses in the
// order that they are shown in, and any other value as it is.
func reordered(v any, responses []int, n int) any {
	list, _ := v.([]any)
	if len(list) != n || slices.ContainsFunc(list, func(item any) bool {
		_, isText := item.(string)
		_, isNumber := assay.Number(item)
		return isText || item != nil && !isNumber
	}) {
		return v
	}
	shown := make([]any, len(responses))
	for k, i := range responses {
		shown[k] = list[i]
	}
	return shown
}

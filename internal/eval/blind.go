package eval

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// A blind is what a recipe may see of a case: the prompt, the responses, and
// the columns that it asks for. A Python function is the user's own code, and
// may ask for any, so it gets all that tell no label.
type blind struct {
	// columns are the row's or a response's. givens have a value for each response.
	columns, givens []string
	// perResponse are the lists that the user says have an item for each response,
	// and ofRecipe those that the rewards do.
	perResponse, ofRecipe []string
	// refused are the ids and models' names that a request's body asks for.
	refused []string
	// references are the columns that reference_field names.
	references []string
	// reference shows the row's own. tags shows it only where it lists tags.
	reference, tags, hideReference bool
	// python shows every column. adaptive says that a step would move the weights.
	python, adaptive bool
	// pairwise reports a judge of pairs, and seesPlace another reward that could
	// tell where in its group a response stands.
	pairwise, seesPlace bool
}

var (
	// whenName matches the names in a condition, and the quoted texts to pass over.
	whenName = regexp.MustCompile("\"(?:\\\\.|[^\"])*\"|'(?:\\\\.|[^'])*'|`[^`]*`|\\.?[\\pL_][\\pL\\d_]*")
	// braced matches a column's name in the path of a workbook.
	braced = regexp.MustCompile(`\{([^{}]+)\}`)
	// ofOneSide matches the columns that describe the chosen or the rejected response.
	ofOneSide = regexp.MustCompile(`(?i)chosen|rejected`)
	identity  = regexp.MustCompile(`(?i)(^|[_.])([uq]?id|models?|model_name)$`)
)

// isIdentity reports whether a column says which row it is, or who wrote a
// response. verl's reward_model holds the reference.
func isIdentity(column string) bool { return identity.MatchString(column) && column != "reward_model" }

func newBlind(e *engine.Engine, opts Options) *blind {
	b := &blind{columns: slices.Concat(opts.Show, opts.PerResponse), perResponse: opts.PerResponse, ofRecipe: e.Lists(), reference: e.NeedsReference(), hideReference: opts.HideReference}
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
			b.admit(r.Key, scorer)
		}
	}
	b.adaptive = recipe.Get("weighting").Get("adaptive").True()
	if b.python {
		b.reference, b.refused = true, nil
	}
	slices.Sort(b.columns)
	b.columns = slices.Compact(b.columns)
	return b
}

// usualColumns are those that a type of reward reads though no key names them.
var usualColumns = map[string][]string{
	"choice":            {"options", "choices"},
	"faithfulness":      {"documents"},
	"relevance":         {"evidence"},
	"rubric":            {"rubric", "rubrics", "criteria", "baseline"},
	"search_efficiency": {"searches"},
	"search_proposer":   {"searches", "noise", "solutions"},
	"search_solver":     {"searches"},
	"spreadsheet":       {"answer_position", "answer_sheet", "workbook"},
	"tool_plan":         {"documents", "query_images"},
}

// admit allows what one reward, or one fallback, reads.
func (b *blind) admit(name string, scorer settings.Node) {
	keys, _ := scorer.Entries()
	for _, key := range keys {
		if key.Key == "reference_field" {
			b.references = append(b.references, key.Text())
		} else if strings.HasSuffix(key.Key, "_field") {
			b.columns = append(b.columns, key.Text())
		}
	}
	word := func(key string) string { return strings.ToLower(scorer.Get(key).Text()) }
	b.columns = append(b.columns, usualColumns[word("type")]...)
	switch word("type") {
	case "given":
		b.givens = append(b.givens, cmp.Or(scorer.Get("field").Text(), name))
	case "format":
		b.tags = b.tags || !scorer.Get("tags").Present()
	case "spreadsheet":
		b.reference = true
		for _, key := range []string{"input", "gold"} {
			for _, match := range braced.FindAllStringSubmatch(cmp.Or(scorer.Get(key).Text(), "{id}"), -1) {
				b.columns = append(b.columns, match[1])
			}
		}
	case "pairwise":
		b.pairwise = true
	case "rubric_transfer":
		if cmp.Or(word("mode"), "train") != "train" {
			b.pairwise = true
		} else {
			b.columns = append(b.columns, "question", "response_1", "response_2", "extra_info.question", "extra_info.response_1", "extra_info.response_2")
		}
	case "skill":
		b.admitSkill(scorer)
	case "python":
		b.python, b.seesPlace = true, true
	case "http":
		b.seesPlace = b.seesPlace || word("per") == "group"
		b.admitBody(scorer.Get("body").Value())
	}
}

// admitBody allows the columns that a request's body names, as "$level" does.
func (b *blind) admitBody(body any) {
	switch v := body.(type) {
	case []any:
		for _, item := range v {
			b.admitBody(item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			b.admitBody(v[key])
		}
	case string:
		switch name, named := strings.CutPrefix(strings.TrimSuffix(v, "?"), "$"); {
		case !named:
		case !isIdentity(name):
			b.columns = append(b.columns, name)
		case !slices.Contains(b.columns, name):
			b.refused = append(b.refused, name)
		}
	}
}

// admitSkill allows the columns that a skill is shown, and what its verifiers read.
func (b *blind) admitSkill(scorer settings.Node) {
	shown, isList := scorer.Get("show").Value().([]any)
	if !isList {
		shown = []any{scorer.Get("show").Value()}
	}
	for _, item := range shown {
		if column, ok := reward.Text(item); ok && !strings.EqualFold(column, "reference") {
			b.columns = append(b.columns, column)
		}
	}
	pairwise := b.pairwise || strings.EqualFold(scorer.Get("mode").Text(), "pairwise")
	verifiers, _ := scorer.Get("verifiers").Entries()
	for _, v := range verifiers {
		for part := v; part.Present(); part = part.Get("fallback") {
			b.admit(scorer.Key, part)
		}
	}
	b.pairwise = pairwise // a verifier does not change how the skill is asked
}

// view returns some of a case's responses as a group that holds only what the
// recipe may see. It reports whether that may include a reference.
func (b *blind) view(c *Case, id string, responses []int) (_ *assay.Group, assisted bool) {
	from := c.Group
	g := &assay.Group{ID: id, Prompt: from.Prompt}
	if b.python && !b.adaptive {
		g.Step = from.Step
	}
	g.Fields, assisted = b.shown(c, from.Fields, from.Rollouts[0].Text)
	g.Fields["prompt"] = from.Fields["prompt"]
	object, _ := reward.Structured(from.Reference).(map[string]any)
	if !b.hideReference && (b.reference || b.tags && object["tags"] != nil) {
		g.Reference, assisted = from.Reference, assisted || !reward.Absent(from.Reference)
	}
	for _, name := range b.lists(c) {
		list, isList := reward.Structured(field(from.Fields, name)).([]any)
		switch {
		case len(list) == len(from.Rollouts):
			items := make([]any, len(responses))
			for k, i := range responses {
				items[k] = list[i]
			}
			g.Fields = reward.Replaced(g.Fields, name, items)
		case isList:
			// It might fit a pair by accident.
			g.Fields = without(g.Fields, name)
		}
	}
	for _, i := range responses {
		r, helped := from.Rollouts[i], false
		r.Fields, helped = b.shown(c, r.Fields, r.Text)
		r.Rewards = maps.Clone(r.Rewards)
		maps.DeleteFunc(r.Rewards, func(name string, _ float64) bool {
			return !b.python && !slices.Contains(b.givens, name) && !slices.Contains(b.columns, "rewards."+name)
		})
		g.Rollouts, assisted = append(g.Rollouts, r), assisted || helped
	}
	return g, assisted
}

// lists names the row's columns that are known to have an item for each response.
func (b *blind) lists(c *Case) []string {
	return slices.Concat(b.givens, b.perResponse, b.ofRecipe, c.sided)
}

// shown returns what the recipe may see of a row's or a response's columns, and
// whether a reference may be among them.
func (b *blind) shown(c *Case, fields map[string]any, response string) (_ map[string]any, assisted bool) {
	shown := map[string]any{}
	for i, name := range slices.Concat(b.references, b.columns, b.givens) {
		v := field(fields, name)
		isGiven := i >= len(b.references)+len(b.columns)
		isReference := i < len(b.references) || !isGiven && name != "text" && reflect.DeepEqual(v, c.Group.Reference)
		if v != nil && !inRowOrder(name) && (!isReference || !b.hideReference) {
			shown[name], assisted = v, assisted || isReference && !reward.Absent(v)
		}
	}
	if !b.python {
		return shown, assisted
	}
	for name, v := range fields {
		if _, named := shown[name]; named || inRowOrder(name) || c.sorted && (ofOneSide.MatchString(name) || slices.Contains(c.sided, name)) {
			continue
		}
		// Nothing says what a function makes of a column, so any that is not plain may hold the answer.
		plain := reward.Absent(v) || isIdentity(name) || slices.Contains(plainColumns, strings.ToLower(name)) ||
			v == response || reflect.DeepEqual(v, c.Group.Fields["prompt"]) || reflect.DeepEqual(v, c.written)
		if plain = plain && (name == "text" || v == nil || !reflect.DeepEqual(v, c.Group.Reference)); plain || !b.hideReference {
			shown[name], assisted = v, assisted || !plain
		}
	}
	return shown, assisted
}

// plainColumns describe a row or a response, and hold no answer.
var plainColumns = slices.Concat(categoryColumns, strings.Fields("prompt step split language label_error text messages role content tool_calls tokens finish_reason"))

// inRowOrder reports the columns that list the responses or their rewards in an order that may follow the labels.
func inRowOrder(column string) bool {
	return strings.EqualFold(column, "responses") || strings.EqualFold(column, "rewards")
}

package eval

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/stats"
)

// LoadOptions adjust [Load]. The zero value is ready to use.
type LoadOptions struct {
	Reading dataset.Options
	// Form, if not "", is used in place of what each file's first row suggests.
	Form Form
	// Labels is the column that labels each response. It is "expected" by default,
	// unless Reading gives that column a role.
	Labels string
	// By is the column of categories, for the user's own data.
	By string
	// Unlabelled accepts data without labels.
	Unlabelled bool
	// Stdin is read for the file "-".
	Stdin io.Reader
}

// Load reads files of one form, in any format that package dataset reads. A
// row that cannot be read is counted in Rejected, and the rest go on.
func Load(files []string, opts LoadOptions) (*Set, error) {
	if opts.Form != "" && !slices.Contains(Forms, opts.Form) {
		return nil, usagef("--form %s: want one of %s", opts.Form, strings.Trim(fmt.Sprint(Forms), "[]"))
	}
	if opts.Labels != "" {
		opts.Form = cmp.Or(opts.Form, Expected)
	}
	named := opts.Labels != ""
	opts.Labels = cmp.Or(opts.Labels, defaultLabels)
	if slices.ContainsFunc(slices.Collect(maps.Values(opts.Reading.Map)), func(column string) bool { return strings.EqualFold(column, opts.Labels) }) {
		if named {
			return nil, usagef("--labels and --map both name %q, which would show the recipe its labels; drop one", opts.Labels)
		}
		opts.Labels = ""
	}
	l := &loader{LoadOptions: opts, set: &Set{Files: files, LabelColumn: opts.Labels}}
	l.Unlabelled = l.Unlabelled && !named
	for i, file := range files {
		if slices.Contains(files[:i], file) {
			return nil, usagef("%s is given twice, which would count its rows twice", file)
		}
		if err := l.read(file); err != nil {
			return nil, err
		}
	}
	return l.set, l.finish()
}

func usagef(format string, args ...any) error {
	return &dataset.UsageError{Message: fmt.Sprintf(format, args...)}
}

type loader struct {
	LoadOptions
	set *Set

	skipped              []assay.Failure
	labelled, unlabelled int // responses
	sawBy                bool
}

// unmarked takes marksColumn out of a list of the user's columns.
var unmarked = strings.NewReplacer(`"`+marksColumn+`", `, "", `"`+marksColumn+`" and `, "")

func (l *loader) read(file string) (err error) {
	defer func() {
		if _, ok := errors.AsType[*dataset.UsageError](err); ok {
			err = usagef("%s", unmarked.Replace(err.Error()))
		}
	}()
	a := &adapter{form: l.Form, labels: l.Labels, file: file}
	opts := l.Reading
	opts.Adapter = a
	var reader *dataset.Reader
	if file == "-" && l.Stdin != nil {
		a.file = "standard input"
		reader, err = dataset.NewReader(l.Stdin, a.file, opts)
	} else {
		reader, err = dataset.Open(file, opts)
	}
	if err != nil {
		return err
	}
	defer reader.Close()
	for g, err := range reader.Groups() {
		if err == nil {
			err = l.add(a, g)
		}
		row, rejected := errors.AsType[*assay.RowError](err)
		if rejected {
			row.Detail = unmarked.Replace(row.Detail)
		}
		switch {
		case rejected && row.Cause == causeSkipped:
			l.skipped = stats.CountFailure(l.skipped, row.Detail, "")
		case rejected && row.Line > 0:
			l.set.Rejected = stats.CountFailure(l.set.Rejected, row.Cause, fmt.Sprintf("%s:%d: %s", a.file, row.Line, row.Detail))
		case rejected:
			l.set.Rejected = stats.CountFailure(l.set.Rejected, row.Cause, a.file+": "+row.Detail)
		case err != nil:
			return err
		}
	}
	if l.set.Form = cmp.Or(l.set.Form, a.form); a.form != "" && a.form != l.set.Form {
		return usagef("%s holds %s data and the files before it %s, which have different metrics; run them apart, or pass --form", a.file, a.form, l.set.Form)
	}
	for _, note := range reader.Notes() {
		// A benchmark's columns are no guess.
		if (a.form == Expected || a.form == Pairs) && !slices.Contains(l.set.Notes, note) {
			l.set.Notes = append(l.set.Notes, note)
		}
	}
	return nil
}

// categoryColumns are where the user's own data usually says what kind a row is.
var categoryColumns = []string{"category", "subset", "domain", "query_type", "data_source", "source", "verifier"}

func (l *loader) add(a *adapter, g *assay.Group) error {
	m, _ := g.Fields[marksColumn].(*marks)
	m = cmp.Or(m, new(marks))
	c := &Case{Group: g, Labels: m.labels, Pairs: m.pairs, Category: m.category, File: a.file, Line: m.line, sided: m.sided, sorted: m.sorted}
	c.written, _ = g.Fields["responses"].([]any)
	if a.form != Expected && (l.Reading.Map["responses"] != "" || l.Reading.Map["response"] != "" || len(c.Labels) != len(g.Rollouts)) {
		return usagef("%s holds %s data, whose responses cannot be mapped; drop that --map, or add --form expected", a.file, a.form)
	}
	if c.Labels == nil {
		if err := c.readLabels(m.written, l.Labels); err != nil {
			return &assay.RowError{Line: c.Line, Cause: "invalid label", Detail: err.Error()}
		}
	}
	g.Fields = without(g.Fields, marksColumn)
	if a.form != Expected {
		liftPrompt(g)
	}
	switch {
	case l.By == "" && (a.form == Expected || a.form == Pairs):
		c.Category = text(g.Fields, categoryColumns...)
	case l.By != "" && formats[a.form].byCategory:
		return usagef("--by: the metric of %s is a mean over its own categories; add --form pairs to use others", a.form)
	case l.By != "":
		c.Category = text(g.Fields, l.By)
		l.sawBy = l.sawBy || c.Category != ""
	}
	for _, label := range c.Labels {
		if math.IsNaN(label) {
			l.unlabelled++
		} else {
			l.labelled++
		}
	}
	l.set.Cases = append(l.set.Cases, c)
	return nil
}

// readLabels takes each response's label from its own columns, or else from the row's list.
func (c *Case) readLabels(written any, column string) error {
	rollouts := c.Group.Rollouts
	list, isList := reward.Structured(written).([]any)
	if isList && len(list) != len(rollouts) {
		return fmt.Errorf("%s: found %d labels for %d responses; give one for each, or null", column, len(list), len(rollouts))
	}
	c.Labels = make([]float64, len(rollouts))
	for i := range rollouts {
		r := &rollouts[i]
		m, isRow := r.Fields[marksColumn].(*marks)
		if r.Fields = without(r.Fields, marksColumn); column == "" {
			c.Labels[i] = math.NaN()
			continue
		}
		own, _ := r.Field(column)
		switch {
		case isList:
			own = list[i]
		case isRow:
			own = m.written
		case own == nil && len(rollouts) == 1:
			own = written
		case i == 0 && own == nil && !r.NoText && !reward.Absent(written):
			return fmt.Errorf("%s: found one label for %d responses; give a list or, if it is the reference, pass --map reference=%[1]s", column, len(rollouts))
		}
		var err error
		if c.Labels[i], err = parseLabel(own); err != nil {
			return fmt.Errorf("%s of response %d of group %q: %w", column, i+1, c.Group.ID, err)
		}
		r.Fields = withoutLabels(r.Fields, column)
		if name, ok := strings.CutPrefix(column, "rewards."); ok {
			delete(r.Rewards, name)
		}
	}
	if column != "" {
		c.Group.Fields = withoutLabels(c.Group.Fields, column)
	}
	return nil
}

// withoutLabels drops the column of labels, and those that hold labelled responses.
func withoutLabels(fields map[string]any, column string) map[string]any {
	rest := without(fields, column)
	maps.DeleteFunc(rest, func(_ string, v any) bool { return holdsLabel(v, column) })
	return rest
}

func holdsLabel(v any, column string) bool {
	within := func(item any) bool { return holdsLabel(item, column) }
	switch v := v.(type) {
	case []any:
		return slices.ContainsFunc(v, within)
	case map[string]any:
		isResponse := has(v, "text") || has(v, "messages") || has(v, "content")
		return isResponse && has(v, column) || slices.ContainsFunc(slices.Collect(maps.Values(v)), within)
	}
	return false
}

func parseLabel(v any) (float64, error) {
	if reward.Absent(v) {
		return math.NaN(), nil
	}
	if x, ok := assay.Number(v); ok && !math.IsInf(x, 0) {
		return x, nil
	}
	word, _ := v.(string)
	switch strings.ToLower(strings.TrimSpace(word)) {
	case "true", "yes", "right", "correct", "pass":
		return 1, nil
	case "false", "no", "wrong", "incorrect", "fail":
		return 0, nil
	}
	return 0, fmt.Errorf("found %.40q, want true, false, a number or null", fmt.Sprint(v))
}

// liftPrompt makes a prompt of the turns that all responses start with, since
// preference data often gives each side as a whole conversation.
func liftPrompt(g *assay.Group) {
	first, shared := g.Rollouts[0].Messages, 0
	for i, m := range first {
		if slices.ContainsFunc(g.Rollouts, func(r assay.Rollout) bool {
			return len(r.Messages) <= i+1 || r.Messages[i].Role != m.Role || r.Messages[i].Content != m.Content
		}) {
			break
		}
		if m.Role == "user" {
			shared = i + 1
		}
	}
	if shared == 0 {
		return
	}
	g.Prompt = first[:shared]
	for i := range g.Rollouts {
		g.Rollouts[i].Messages = g.Rollouts[i].Messages[shared:]
	}
}

func (l *loader) finish() error {
	s := l.set
	switch {
	case len(s.Cases) == 0 && len(s.Rejected) > 0:
		return fmt.Errorf("no row could be read; %s, first at %s", s.Rejected[0].Cause, s.Rejected[0].First)
	case len(s.Cases) == 0:
		return errors.New("no row is left to measure")
	case l.labelled == 0 && !l.Unlabelled && l.Labels == "":
		return usagef("--map gives %q a role, so it holds no labels; name the column that does with --labels", defaultLabels)
	case l.labelled == 0 && !l.Unlabelled:
		return usagef("no response has a label under %q; give each row chosen and rejected, or name the column of labels with --labels", l.Labels)
	case l.By != "" && !l.sawBy:
		return usagef("--by %s: no row has a value in that column", l.By)
	}
	if s.readSigns() {
		s.Notes = append(s.Notes, "read the labels 1 and -1 as right and wrong, which count as 1 and 0")
	}
	for _, skipped := range l.skipped {
		s.Notes = append(s.Notes, fmt.Sprintf("left out %s %s", prose.Count(skipped.Count, "row"), skipped.Cause))
	}
	if l.labelled > 0 && l.unlabelled > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("left %s without a label out of the figures", prose.Count(l.unlabelled, "response")))
	}
	return nil
}

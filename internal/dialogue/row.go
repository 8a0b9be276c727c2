package dialogue

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/reward"
)

// MaxTurns is the length of the longest dialogue.
const MaxTurns = 1000

var (
	conversationColumns = []string{"turns", "messages", "conversation", "conversations", "prompt"}
	nextColumns         = []string{"next_query", "reference"}
)

// Expects reports whether [Parse] has a use for a column.
func Expects(column string) bool {
	column = columnName(column)
	return column == "id" || slices.Contains(conversationColumns, column) || slices.Contains(nextColumns, column)
}

var underscores = strings.NewReplacer(" ", "_", "-", "_")

func columnName(written string) string {
	return underscores.Replace(strings.ToLower(strings.TrimSpace(written)))
}

// take removes some columns from a row, and returns the first of them that had a value.
func take(row map[string]any, names ...string) (column string, value any) {
	for _, name := range names {
		for _, written := range slices.Sorted(maps.Keys(row)) {
			if columnName(written) != name {
				continue
			}
			if value == nil && !reward.Absent(row[written]) {
				column, value = written, row[written]
			}
			delete(row, written)
		}
	}
	return column, value
}

// takeText is take for a value that must be text, if it is there.
func takeText(row map[string]any, names ...string) (string, error) {
	column, value := take(row, names...)
	text, ok := reward.Text(value)
	if value != nil && !ok {
		return "", fmt.Errorf("%s: found a list or an object, want text", column)
	}
	return strings.TrimSpace(text), nil
}

// Parse reads a row. Unless a column gives the next query, it is the last one
// in the conversation if that has no response or, with holdOut, even if it has.
// Such a query is taken out too if the column only repeats it, lest the policy
// be shown the answer. The error is an [*assay.RowError].
func Parse(record records.Record, holdOut bool) (*Dialogue, error) {
	reject := func(cause, format string, args ...any) (*Dialogue, error) {
		return nil, &assay.RowError{Line: record.Line, Cause: cause, Detail: fmt.Sprintf(format, args...)}
	}
	d := &Dialogue{Fields: maps.Clone(record.Fields)}
	var err error
	if d.ID, err = takeText(d.Fields, "id"); err != nil {
		return reject("bad row", "%v", err)
	}
	d.ID = cmp.Or(d.ID, strconv.Itoa(record.Line))
	if d.Next, err = takeText(d.Fields, nextColumns...); err != nil {
		return reject("bad row", "%v", err)
	}
	column, conversation := take(d.Fields, conversationColumns...)
	if conversation == nil {
		return reject("no dialogue", "put a list of messages under messages, or of {query, response} under turns")
	}
	items, ok := reward.Structured(conversation).([]any)
	if !ok {
		return reject("bad dialogue", "%s: want a list of messages, or of {query, response}", column)
	}
	for i, item := range items {
		if err := d.add(item); err != nil {
			return reject("bad dialogue", "%s[%d]: %v", column, i, err)
		}
		if len(d.Turns) > MaxTurns {
			return reject("too many turns", "the limit is %d; split the dialogue", MaxTurns)
		}
	}
	if last := len(d.Turns) - 1; last >= 0 && (holdOut || d.Turns[last].Response == "") {
		if query := d.Turns[last].Query; d.Next == "" || same(query, d.Next) {
			d.Next, d.Turns = cmp.Or(d.Next, query), d.Turns[:last]
		}
	}
	if !slices.ContainsFunc(d.Turns, func(t Turn) bool { return t != Turn{} }) {
		return reject("too few turns", "%s: no turn comes before the query to predict", column)
	}
	return d, nil
}

// add appends a whole turn or a message. Only the user's message starts a turn,
// and only the assistant's adds to it.
func (d *Dialogue) add(item any) error {
	object, ok := item.(map[string]any)
	if !ok {
		return errors.New("want an object with role and content, or with query and response")
	}
	fields := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		fields[columnName(key)] = object[key]
	}
	_, whole := fields["query"]
	var t Turn
	var err error
	if t.Feedback, err = takeText(fields, "feedback"); err != nil {
		return err
	}
	if whole {
		if t.Query, err = takeText(fields, "query"); err != nil {
			return err
		}
		t.Response, err = takeText(fields, "response")
		d.Turns = append(d.Turns, t)
		return err
	}
	if role, ok := fields["role"].(string); ok {
		fields["role"] = strings.TrimSpace(role)
	}
	g, err := assay.ParseGroup(map[string]any{"prompt": fields, "responses": []any{""}})
	if err != nil {
		return errors.New(strings.TrimLeft(strings.TrimPrefix(err.Error(), "prompt"), ".: "))
	}
	switch m := g.Prompt[0]; {
	case m.Role == "user":
		t.Query = strings.TrimSpace(m.Content)
		d.Turns = append(d.Turns, t)
	case m.Role == "assistant" && len(d.Turns) > 0:
		last := &d.Turns[len(d.Turns)-1]
		last.Response = strings.TrimSpace(last.Response + "\n" + strings.TrimSpace(m.Content))
		last.Feedback = cmp.Or(t.Feedback, last.Feedback)
	case !slices.Contains([]string{"assistant", "system", "developer", "tool", "function"}, m.Role):
		return fmt.Errorf("found the role %.40q, want user, assistant, system or tool", m.Role)
	}
	return nil
}

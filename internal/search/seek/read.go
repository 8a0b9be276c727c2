package seek

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search"
)

// Read returns the record of a rollout made with tool calls or with Search-R1's tags.
//
// Results count only from the column [Field], from tool turns, and from a user
// turn's <information> block. One flat text therefore has queries and no evidence.
func Read(r *assay.Rollout) *Record {
	d := reader{Record: Record{Messages: r.Messages}}
	for _, m := range r.Messages {
		d.turn(m)
	}
	if !slices.ContainsFunc(r.Messages, func(m assay.Message) bool { return m.Role == "assistant" }) {
		d.tags(r.Text)
	} else if r.Text != "" {
		// The text beside messages repeats their searches, but has the last word on the outcome.
		var whole reader
		whole.tags(r.Text)
		d.Question = cmp.Or(whole.Question, d.Question)
		if whole.answered {
			d.Answer = whole.Answer
		}
	}
	if column, ok := r.Field(Field); ok {
		d.column(reward.Structured(column))
	}
	return &d.Record
}

type reader struct {
	Record
	answered bool
	waiting  []request // of the last assistant turn, in order
}

// A request awaits one reply. It spans its searches, which another tool's call has none of.
type request struct {
	id       string
	from, to int
	tagged   bool // written in the text of a turn that also calls tools
}

func (d *reader) turn(m assay.Message) {
	switch m.Role {
	case "assistant":
		from := len(d.Searches)
		d.waiting = nil
		if d.tags(m.Content); len(d.Searches) > from {
			d.waiting = append(d.waiting, request{from: from, to: len(d.Searches), tagged: len(m.ToolCalls) > 0})
		}
		for _, call := range m.ToolCalls {
			from := len(d.Searches)
			d.call(call)
			d.waiting = append(d.waiting, request{id: call.ID, from: from, to: len(d.Searches)})
		}
	case "tool", "function":
		// Beside calls a tag gets no tool turn, or it could claim what the policy had another tool print.
		i := slices.IndexFunc(d.waiting, func(r request) bool { return r.id != "" && r.id == m.ToolCallID })
		if i < 0 {
			i = slices.IndexFunc(d.waiting, func(r request) bool { return !r.tagged })
		}
		d.reply(i, m.Content)
	case "user":
		if len(d.waiting) > 0 && strings.Contains(m.Content, "<information>") {
			d.reply(0, m.Content)
		}
	}
}

// reply settles the ith waiting request, if there is one.
func (d *reader) reply(i int, text string) {
	if i < 0 {
		return
	}
	r := d.waiting[i]
	d.waiting = slices.Delete(d.waiting, i, i+1)
	for i := r.from; i < r.to; i++ {
		d.Searches[i].Observed = true
	}
	if r.from < r.to {
		d.Searches[r.from].Result = result(text)
	}
}

// result returns the passages in an environment's reply.
func result(text string) string {
	text = strings.TrimSpace(text)
	text = strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(text, "<information>"), "</information>"))
	if text == NoResults || strings.HasPrefix(text, "Error: ") {
		return ""
	}
	return text
}

func (d *reader) call(call assay.ToolCall) {
	parsed, _ := jsonx.Parse(call.Arguments)
	arguments, _ := parsed.(map[string]any)
	switch name := strings.ToLower(call.Name); {
	case name == AnswerTool || name == QuestionTool:
		text, _ := reward.Text(arguments[name])
		d.block(name, text)
	case strings.Contains(name, "search") || strings.Contains(name, "retriev"):
		for _, key := range []string{"query", "queries", "query_list", "q"} {
			d.ask(arguments[key])
		}
	}
}

// ask adds a query, or each of a list.
func (d *reader) ask(queries any) {
	list, ok := queries.([]any)
	if !ok {
		list = []any{queries}
	}
	for _, item := range list {
		if query, _ := reward.Text(item); strings.TrimSpace(query) != "" {
			d.Searches = append(d.Searches, Search{Query: strings.TrimSpace(query)})
		}
	}
}

// tags reads the blocks of a policy's text from left to right. What lies inside
// thinking or claimed information is no action.
func (d *reader) tags(text string) {
	names := []string{"think", "information", SearchTool, AnswerTool, QuestionTool}
	question, answer, answered := d.Question, d.Answer, d.answered
	for {
		_, rest, found := strings.Cut(text, "<")
		if !found {
			return
		}
		if text = rest; strings.HasPrefix(rest, "/think>") {
			// The chat template opened the thinking, so what came before was a draft.
			d.Question, d.Answer, d.answered = question, answer, answered
		}
		i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(rest, name+">") })
		if i < 0 {
			continue
		}
		// Generation often stops at a closing tag and leaves it out.
		body, after, _ := strings.Cut(rest[len(names[i])+1:], "</"+names[i]+">")
		if again := strings.LastIndex(body, "<"+names[i]+">"); again >= 0 {
			body = body[again+len(names[i])+2:]
		}
		d.block(names[i], body)
		text = after
	}
}

func (d *reader) block(name, body string) {
	switch body = strings.TrimSpace(body); name {
	case "information":
		d.Claimed++
	case SearchTool:
		if list, err := jsonx.Parse(body); err == nil && strings.HasPrefix(body, "[") {
			d.ask(list)
		} else {
			d.ask(body)
		}
	case AnswerTool:
		d.Answer, d.answered = body, true
	case QuestionTool:
		d.Question = cmp.Or(d.Question, body)
	}
}

// column puts the environment's own list in place of what the text implied.
func (d *reader) column(v any) {
	entries, ok := v.([]any)
	if !ok {
		return
	}
	searches := make([]Search, len(entries))
	for i, entry := range entries {
		s := &searches[i]
		if i < len(d.Searches) {
			s.Query = d.Searches[i].Query
		}
		if object, ok := entry.(map[string]any); ok {
			s.Query = cmp.Or(textAt(object, "query"), s.Query)
			if entry = object["hits"]; entry == nil {
				entry = object["result"]
			}
		}
		switch entry := entry.(type) {
		case string:
			s.Observed, s.Result = true, result(entry)
		case []any:
			s.Observed, s.Hits = true, hits(entry)
		}
	}
	numbering := session{numbers: map[search.Passage]int{}}
	for i, s := range searches {
		if s.Hits != nil {
			searches[i].Result = numbering.show(s.Hits)
		}
	}
	// A list of bare results says nothing against the queries that it does not reach.
	if len(entries) > 0 && len(entries) < len(d.Searches) {
		if _, bare := entries[0].(string); bare {
			searches = append(searches, d.Searches[len(entries):]...)
		}
	}
	d.Searches = searches
}

// hits reads passages in our form, in that of /retrieve, or as text.
func hits(list []any) (found []search.Hit) {
	for _, item := range list {
		var p search.Passage
		p.Text, _ = item.(string)
		if object, ok := item.(map[string]any); ok {
			if document, ok := object["document"].(map[string]any); ok {
				object = document
			}
			p = search.Passage{ID: textAt(object, "id"), Title: textAt(object, "title"), Text: cmp.Or(textAt(object, "text"), textAt(object, "contents"))}
		}
		if p != (search.Passage{}) {
			found = append(found, search.Hit{Passage: p})
		}
	}
	return found
}

func textAt(object map[string]any, key string) string {
	text, _ := reward.Text(object[key])
	return text
}

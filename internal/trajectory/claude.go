package trajectory

import (
	"slices"
	"strconv"

	"github.com/assay/assay"
)

// claude reads Claude Code's logs, whose lines form a tree.
type claude struct {
	im       *importer
	lines    map[string]*claudeLine // by uuid
	sessions []*claudeSession
	byID     map[string]*claudeSession
	replies  map[string][]*claudeLine // by message id
	results  map[string]assay.Message // by call id
	failed   map[string]bool          // likewise
}

type claudeLine struct {
	parent, reply string
	messages      []assay.Message // without results
}

// A claudeSession has the latest turn of its main thread and of a delegated one.
type claudeSession struct {
	id, agent  string
	main, side *claudeLine
}

func (l *claude) take(row map[string]any) (bool, error) {
	kind, message := text(row["type"]), object(row["message"])
	isTurn := (kind == "user" || kind == "assistant") && message != nil
	if !isTurn && (kind == "" || row["role"] != nil) {
		return false, nil
	}
	if l.lines == nil {
		l.lines, l.replies, l.results = map[string]*claudeLine{}, map[string][]*claudeLine{}, map[string]assay.Message{}
		l.byID, l.failed = map[string]*claudeSession{}, map[string]bool{}
	}
	// Lines of every type are links in the chain, and compaction leaves only a logical parent.
	line := &claudeLine{parent: text(first(row, "parentuuid", "logicalparentuuid"))}
	if id := text(row["uuid"]); id != "" {
		l.lines[id] = line
	}
	if !isTurn || row["ismeta"] == true || row["iscompactsummary"] == true {
		l.im.counts["log lines that are not part of a conversation, passed over"]++
		return true, nil
	}
	s := l.session(text(first(row, "sessionid", "session_id")))
	if _, chained := row["parentuuid"]; !chained && s.main != nil {
		// Streamed output has no parents, and is in order.
		line.parent = "\x00" + strconv.Itoa(len(l.lines))
		l.lines[line.parent] = s.main
	}
	if row["issidechain"] == true {
		s.side, s.agent = line, text(row["agentid"])
	} else {
		s.main = line
	}
	var t Trajectory
	if message["role"] == nil {
		message["role"] = kind
	}
	if err := l.im.message(&t, message); err != nil {
		return true, err
	}
	for _, id := range t.Errors {
		l.failed[id] = true
	}
	for _, m := range t.Messages {
		if m.Role == "tool" {
			l.results[m.ToolCallID] = m
		} else {
			line.messages = append(line.messages, m)
		}
	}
	if line.reply = text(message["id"]); line.reply != "" {
		l.replies[line.reply] = append(l.replies[line.reply], line)
	}
	return true, nil
}

func (l *claude) session(id string) *claudeSession {
	if l.byID[id] == nil {
		l.byID[id] = &claudeSession{id: id}
		l.sessions = append(l.sessions, l.byID[id])
	}
	return l.byID[id]
}

func (l *claude) finish() {
	for _, s := range l.sessions {
		t, last := &Trajectory{ID: s.id}, s.main
		if last == nil {
			t.ID, last = s.id+"/"+s.agent, s.side
		} else if s.side != nil {
			l.im.counts["sessions whose delegated threads were passed over"]++
		}
		for _, m := range joinReplies(l.thread(last)) {
			if m.Role == "tool" && l.failed[m.ToolCallID] {
				t.Errors = append(t.Errors, m.ToolCallID)
			}
			t.Messages = append(t.Messages, m)
		}
		l.im.add(t)
	}
}

// thread returns the messages that lead to a line. Parallel calls fork the
// chain, so a reply's other pieces and its results are found by their ids.
func (l *claude) thread(last *claudeLine) (messages []assay.Message) {
	var chain []*claudeLine
	seen := map[*claudeLine]bool{}
	for line := last; line != nil && !seen[line]; line = l.lines[line.parent] {
		if seen[line], chain = true, append(chain, line); line.parent != "" && l.lines[line.parent] == nil {
			l.im.counts["sessions whose start is missing from their file"]++
		}
	}
	written := map[string]bool{}
	for _, line := range slices.Backward(chain) {
		pieces := []*claudeLine{line}
		if line.reply != "" {
			if written[line.reply] {
				continue
			}
			written[line.reply], pieces = true, l.replies[line.reply]
		}
		start := len(messages)
		for _, piece := range pieces {
			messages = append(messages, piece.messages...)
		}
		for _, m := range messages[start:] {
			for _, call := range m.ToolCalls {
				if result, ok := l.results[call.ID]; ok {
					messages = append(messages, result)
				}
			}
		}
	}
	return messages
}

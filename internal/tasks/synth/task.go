package synth

// A Task is a question with all that is known of it.
type Task struct {
	ID     string `json:"id"`
	Prompt string `json:"prompt"`
	// Reference is the answer, and then its aliases.
	Reference []string `json:"reference"`
	// Chain is the facts behind the clues, from the answer outwards.
	Chain    []Link    `json:"chain"`
	Evidence []Passage `json:"evidence"`
	Checks   []Check   `json:"checks"`
	// Dropped says why the question will not do, and Error why that could not be found out.
	Dropped string `json:"dropped,omitempty"`
	Error   string `json:"error,omitempty"`

	root  *node
	draw  uint64
	phase int
}

// A Link is a triple or, with a quotation in place of relation and object, a fact from a passage.
type Link struct {
	Subject  string `json:"subject"`
	Relation string `json:"relation"`
	Object   string `json:"object"`
	Passage  string `json:"passage"`
	Quote    string `json:"quote"`

	subject, object *entity
}

// A Passage is a part of a question's evidence.
type Passage struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Text  string `json:"text"`
}

// A Check is one test that a question met. Failing it need not be the end: a wording can be revised.
type Check struct {
	Phase  int    `json:"phase"`
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Detail string `json:"detail"`
}

// Kept reports whether the question has passed so far.
func (t *Task) Kept() bool { return t.Dropped == "" && t.Error == "" }

// HeldOut reports whether the question is among a share for testing. That depends
// on its answer alone, so the outputs of runs with other seeds can be joined.
func (t *Task) HeldOut(share float64) bool {
	return float64(hash("split "+fold(t.Reference[0]))>>11) < share*(1<<53)
}

func (t *Task) note(name string, passed bool, detail string) bool {
	t.Checks = append(t.Checks, Check{t.phase, name, passed, detail})
	return passed
}

// require notes a check, and drops the question for a reason if it fails.
func (t *Task) require(name string, passed bool, reason, detail string) bool {
	if !t.note(name, passed, detail) {
		t.Dropped = reason
	}
	return passed
}

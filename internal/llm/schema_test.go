package llm

import "testing"

func TestACopiedPlaceholderIsNoReply(t *testing.T) {
	schema := Object(Field("reason", Text("one sentence")))
	for text, usable := range map[string]bool{
		"<one sentence>": false, " <Text: one sentence>": false, "<text: one sentence": false,
		"one sentence": true, "<b> is left open": true, "": true,
	} {
		if _, err := schema.Conform(map[string]any{"reason": text}); (err == nil) != usable {
			t.Errorf("%q: %v", text, err)
		}
	}
	if _, err := Text("one thing seen").Conform("One thing seen"); err == nil {
		t.Error("a long hint without its brackets was taken for a reply")
	}
}

func TestWholeTextIsNeverBounded(t *testing.T) {
	got := string(Object(Field("why", Text("")), Field("code", Whole(""))).appendJSON(nil, 9))
	if want := `{"type":"object","properties":{"why":{"type":"string","maxLength":9},"code":{"type":"string"}},"required":["why","code"],"additionalProperties":false}`; got != want {
		t.Errorf("got %s", got)
	}
}

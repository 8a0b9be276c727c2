package reward_test

import (
	"testing"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/reward"
)

func TestWhole(t *testing.T) {
	for text, want := range map[string]string{"1969.0": "1969", "-3.0": "-3", "1969": "1969", "1.50": "1.50", "1.2.0": "1.2.0", "v2.0": "v2.0", ".0": ".0"} {
		if got, ok := reward.Whole(text); got != want || ok != (text != want) {
			t.Errorf("Whole(%q) = %q, %v", text, got, ok)
		}
	}
}

func TestStructuredReadsPython(t *testing.T) {
	for text, want := range map[string]string{
		`['Paris', "l'Île"]`: `["Paris","l'Île"]`,
		"['a' 'b'\n 'c']":    `["a","b","c"]`,
		`{'text': array(['a', 'b'], dtype=object), 'x': array([1.])}`: `{"text":["a","b"],"x":[1]}`,
		`[np.str_('a'), np.float64(0.5), None]`:                       `["a",0.5,null]`,
		`[2, 7]`:                                                      `[2,7]`,
		`{1, 2}`:                                                      `"{1, 2}"`,
		`[1, 2)]`:                                                     `"[1, 2)]"`,
		`[x', y']`:                                                    `"[x', y']"`,
	} {
		if got := string(jsonx.Append(nil, reward.Structured(text))); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

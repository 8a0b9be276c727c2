package jsonx

import (
	"reflect"
	"testing"
)

func FuzzParseLiteral(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, NaN]}`, `['a' "l'b" '\x41\u00e9\U0001F600\'']`, `{'x': array([1., -inf], dtype=float32), 'y': (None, True)}`, `[np.str_('a')`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Options{}.ParseLiteral(text)
		if want, plainErr := Parse(text); plainErr == nil && (err != nil || !reflect.DeepEqual(got, want)) {
			t.Errorf("the JSON %q reads as %#v, %v", text, got, err)
		}
		if _, again := Parse(string(Append(nil, got))); err == nil && again != nil {
			t.Errorf("%q reads as %#v, which does not read back: %v", text, got, again)
		}
	})
}

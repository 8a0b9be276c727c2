package settings

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Decode sets the structs that targets point to from a mapping, whose keys
// they share out between them. Absent and null keys take their defaults.
func (n Node) Decode(targets ...any) error {
	fields := Fields(targets...)
	if err := n.hasOnly(fields); err != nil {
		return err
	}
	for _, f := range fields {
		value := n.Get(f.Key)
		if !value.Present() && f.Required {
			return value.Errorf("required. %s", f.Help)
		}
		if !value.Present() && f.Default != "" {
			value = f.defaultNode()
		}
		if err := f.set(f.value, value); err != nil {
			return err
		}
	}
	return nil
}

// CheckKeys returns the error that [Node.Decode] would for an unknown key. It
// reads no value, so it suits a block that may go unused.
func (n Node) CheckKeys(targets ...any) error {
	fields := Fields(targets...)
	if err := n.hasOnly(fields); err != nil {
		return err
	}
	for _, f := range fields {
		if f.value.Kind() == reflect.Struct && f.value.Type() != reflect.TypeFor[Node]() {
			if err := n.Get(f.Key).CheckKeys(f.value.Addr().Interface()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n Node) hasOnly(fields []Field) error {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.Key
	}
	entries, err := n.Entries()
	for _, entry := range entries {
		if !slices.Contains(keys, entry.Key) {
			return entry.Errorf("unknown key; %s", Suggest(entry.Key, keys))
		}
	}
	return err
}

func (f Field) defaultNode() Node {
	n, err := Parse([]byte(f.Default))
	if err != nil {
		panic("settings: the default of " + f.Key + " is not YAML: " + err.Error())
	}
	return n
}

func (f Field) set(v reflect.Value, n Node) error {
	switch {
	case v.Type() == reflect.TypeFor[Node]():
		v.Set(reflect.ValueOf(n))
		return nil
	case v.Kind() == reflect.Struct:
		return n.Decode(v.Addr().Interface())
	case !n.Present():
		return nil
	}
	switch v.Kind() {
	case reflect.Interface:
		v.Set(reflect.ValueOf(n.Value()))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return f.set(v.Elem(), n)
	case reflect.Slice:
		return f.setList(v, n)
	case reflect.String:
		return f.setString(v, n)
	case reflect.Bool:
		yes, ok := booleans[strings.ToLower(n.text)]
		if !ok {
			return n.unexpected("true or false")
		}
		v.SetBool(yes)
	case reflect.Int, reflect.Float64:
		return f.setNumber(v, n)
	case reflect.Uint64:
		if v.Addr().Interface().(*Bytes).UnmarshalText([]byte(n.text)) != nil {
			return n.unexpected("a size such as 512MiB")
		}
	case reflect.Int64:
		return setDuration(v, n)
	default:
		panic("settings: unsupported type " + v.Type().String())
	}
	return nil
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func (f Field) setList(v reflect.Value, n Node) error {
	items := n.children
	if n.kind != list {
		items = []Node{n}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if err := f.set(v.Index(i), item); err != nil {
			return err
		}
	}
	return nil
}

func (f Field) setString(v reflect.Value, n Node) error {
	if n.kind == list || n.kind == mapping {
		return n.unexpected("text; put it in quotes if it starts with a bracket or brace")
	}
	s := n.text
	if f.Enum != nil {
		if s = strings.ToLower(s); !slices.Contains(f.Enum, s) {
			return n.Errorf("unknown value %.60q; %s", n.text, Suggest(s, f.Enum))
		}
	}
	v.SetString(s)
	return nil
}

// setDuration reads a duration such as 90s, or a bare number of seconds.
func setDuration(v reflect.Value, n Node) error {
	d, err := time.ParseDuration(n.text)
	if err != nil {
		d, err = time.ParseDuration(n.text + "s")
	}
	if err != nil || d <= 0 {
		return n.unexpected("a duration above 0, such as 90s or 2m")
	}
	v.SetInt(int64(d))
	return nil
}

func (f Field) setNumber(v reflect.Value, n Node) error {
	x, ok := n.float()
	switch {
	case !ok:
		return n.unexpected("a number")
	case f.Min != nil && x < *f.Min:
		return n.Errorf("%s is below the least allowed, %v", n.text, *f.Min)
	case f.Max != nil && x > *f.Max:
		return n.Errorf("%s is above the most allowed, %v", n.text, *f.Max)
	case v.Kind() == reflect.Float64:
		v.SetFloat(x)
	case x != math.Trunc(x) || math.Abs(x) > math.MaxInt32:
		return n.unexpected("a whole number below 2³¹")
	default:
		v.SetInt(int64(x))
	}
	return nil
}

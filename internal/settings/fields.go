// Package settings decodes YAML or JSON into tagged structs, and describes
// the same structs as JSON Schema and as reference tables, so that a key is
// declared once.
//
// A field is a setting when it has a key tag:
//
//	Max   int    `key:"max" required:"" min:"1" help:"Tokens at which the reward reaches 0."`
//	Shape string `key:"shape" default:"linear" enum:"linear,cosine" help:"…"`
//
// Fields may be strings, booleans, ints, float64s, durations, pointers to those
// (nil when the key is absent), slices (one value is a list of one), structs,
// any (a JSON value in the types of package jsonx) or a [Node], which the
// caller decodes later. An embedded struct adds its keys to those around it.
package settings

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// A Field describes one setting.
type Field struct {
	Key      string
	Help     string
	Default  string // as YAML; "" when there is none
	Enum     []string
	Min, Max *float64
	Required bool
	// Embedded reports that the field comes from an embedded struct.
	Embedded bool

	value reflect.Value
}

// Fields lists the settings of the structs that targets point to.
func Fields(targets ...any) []Field {
	var fields []Field
	for _, target := range targets {
		for f, value := range reflect.ValueOf(target).Elem().Fields() {
			key, ok := f.Tag.Lookup("key")
			if !ok {
				if f.Anonymous {
					for _, inner := range Fields(value.Addr().Interface()) {
						inner.Embedded = true
						fields = append(fields, inner)
					}
				}
				continue
			}
			field := Field{Key: key, Help: f.Tag.Get("help"), Default: f.Tag.Get("default"), value: value}
			_, field.Required = f.Tag.Lookup("required")
			if enum := f.Tag.Get("enum"); enum != "" {
				field.Enum = strings.Split(enum, ",")
			}
			field.Min, field.Max = bound(f.Tag.Get("min")), bound(f.Tag.Get("max"))
			fields = append(fields, field)
		}
	}
	return fields
}

// Takes reports whether one of the structs that targets point to has the key.
func Takes(key string, targets ...any) bool {
	return slices.ContainsFunc(Fields(targets...), func(f Field) bool { return f.Key == key })
}

func bound(tag string) *float64 {
	x, err := strconv.ParseFloat(tag, 64)
	if err != nil {
		return nil
	}
	return &x
}

package verify

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/reward"
)

// The library sets no limits of its own. It compiles in time quadratic in the
// number of subschemas, may validate in time exponential in their depth, and
// expands every number into an exact fraction.
const (
	maxSchemaValues = 20_000
	maxDigits       = 400 // of a number, and the size of its exponent
	baseSteps       = 100_000
	// A response may take these steps for each of its bytes: the first to find what
	// is wrong with it, which costs memory, and up to the second to find whether anything is.
	stepsPerByte, maxStepsPerByte = 4, 256
)

// A validator is a compiled schema that does a bounded amount of work.
// It is not safe for concurrent use.
type validator struct {
	schema *jsonschema.Schema
	// opposite accepts what schema rejects. Under a not, the library keeps no reasons.
	opposite  *jsonschema.Schema
	metered   map[*jsonschema.Schema]bool
	stepsLeft int
}

func newValidator(schema any) (*validator, error) {
	document, err := readSchema(schema)
	if err != nil {
		return nil, err
	}
	const url = "assay:///schema"
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(noLoader{})
	if err := compiler.AddResource(url, document); err != nil {
		return nil, err
	}
	v := &validator{metered: map[*jsonschema.Schema]bool{}}
	if v.schema, err = compiler.Compile(url); err != nil {
		if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
			if broken, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
				first := firstViolation(broken)
				err = fmt.Errorf("at %q: %s", first.path, first.problem)
			}
		}
		return nil, fmt.Errorf("not a valid schema: %s", reward.Excerpt(err.Error()))
	}
	const opposite = "assay:///opposite"
	if err := compiler.AddResource(opposite, map[string]any{"not": map[string]any{"$ref": url}}); err != nil {
		return nil, err
	}
	if v.opposite, err = compiler.Compile(opposite); err != nil {
		return nil, err
	}
	if err := v.meter(v.schema); err != nil {
		return nil, err
	}
	return v, checkWidths(v.metered)
}

// constraints are the keywords by which a schema can reject a value.
var constraints = strings.Fields(`type enum const $ref $dynamicRef allOf anyOf oneOf not if format
	properties patternProperties additionalProperties unevaluatedProperties propertyNames required
	minProperties maxProperties dependencies dependentRequired dependentSchemas
	items prefixItems unevaluatedItems contains minItems maxItems uniqueItems
	pattern minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf`)

func readSchema(schema any) (map[string]any, error) {
	document, ok := reward.Structured(schema).(map[string]any)
	if text, isText := schema.(string); !ok && isText {
		if _, err := jsonx.Parse(text); err != nil {
			return nil, fmt.Errorf("the schema is not JSON: %w", err)
		}
	}
	// Any object is a valid schema, so an example answer or a wrapper around the
	// real schema would otherwise pass every response.
	if !ok || len(document) > 0 && firstOf(document, constraints...) == nil {
		return nil, fmt.Errorf(`found %s, want a JSON Schema such as {"type": "object"}, or {} for any JSON`, reward.Show(schema))
	}
	values := 0
	if anyValue(document, func(any) bool { values++; return values > maxSchemaValues }) {
		return nil, fmt.Errorf("the schema holds more than %d values", maxSchemaValues)
	}
	if hasHugeNumber(document) {
		return nil, errors.New("the schema has a number too large or too long to check")
	}
	return document, nil
}

// noLoader keeps a schema, which may come from a data set, from reading files
// or the network.
type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a schema may refer only to itself; copy the target into $defs")
}

// anyValue reports whether f holds for v or for a value inside it.
func anyValue(v any, f func(any) bool) bool {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			if anyValue(item, f) {
				return true
			}
		}
	case map[string]any:
		for _, item := range v {
			if anyValue(item, f) {
				return true
			}
		}
	}
	return f(v)
}

func hasHugeNumber(v any) bool {
	return anyValue(v, func(v any) bool {
		n, _ := v.(json.Number)
		_, written, _ := strings.Cut(strings.ToLower(string(n)), "e")
		exponent, err := strconv.Atoi(cmp.Or(written, "0"))
		return err != nil || exponent > maxDigits || exponent < -maxDigits || len(n) > maxDigits
	})
}

// errTooCostly is the panic that unwinds the library when the steps run out.
var errTooCostly = errors.New("takes too many steps to check")

// meter makes s and every schema that it applies count their steps. A format
// is the one hook that the library calls before it descends.
func (v *validator) meter(s *jsonschema.Schema) error {
	if s == nil || v.metered[s] {
		return nil
	}
	v.metered[s] = true
	if s.DynamicRef != nil {
		// Its possible targets are private to the library, so cannot be metered.
		return errors.New("$dynamicRef is not supported; use $ref")
	}
	format := cmp.Or(s.Format, &jsonschema.Format{Validate: func(any) error { return nil }})
	s.Format = &jsonschema.Format{Name: format.Name, Validate: func(value any) error {
		if v.stepsLeft -= steps(value); v.stepsLeft < 0 {
			panic(errTooCostly)
		}
		return format.Validate(value)
	}}
	for _, sub := range subschemas(s) {
		if err := v.meter(sub); err != nil {
			return err
		}
	}
	return nil
}

// steps is the cost of applying one schema to a value, apart from its subschemas.
func steps(value any) int {
	switch value := value.(type) {
	case string:
		return 1 + len(value)/64
	case []any:
		return 1 + len(value)
	case map[string]any:
		return 1 + len(value)
	}
	return 1
}

// inPlace returns the subschemas that s applies to the same value. Some may be nil.
func inPlace(s *jsonschema.Schema) []*jsonschema.Schema {
	subs := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else})
	subs = slices.AppendSeq(subs, maps.Values(s.DependentSchemas))
	return appendSchemas(subs, slices.Collect(maps.Values(s.Dependencies))...)
}

func subschemas(s *jsonschema.Schema) []*jsonschema.Schema {
	subs := slices.Concat(inPlace(s), s.PrefixItems, []*jsonschema.Schema{
		s.PropertyNames, s.UnevaluatedProperties, s.Contains, s.Items2020, s.UnevaluatedItems,
	})
	subs = slices.AppendSeq(subs, maps.Values(s.Properties))
	subs = slices.AppendSeq(subs, maps.Values(s.PatternProperties))
	return appendSchemas(subs, s.AdditionalProperties, s.Items, s.AdditionalItems)
}

func appendSchemas(subs []*jsonschema.Schema, keywords ...any) []*jsonschema.Schema {
	for _, v := range keywords {
		switch v := v.(type) {
		case *jsonschema.Schema:
			subs = append(subs, v)
		case []*jsonschema.Schema:
			subs = append(subs, v...)
		}
	}
	return subs
}

// checkWidths refuses a schema of which some part cannot check even one value.
// It is done beforehand, or a response could choose to be missing by reaching that part.
func checkWidths(all map[*jsonschema.Schema]bool) error {
	widths, cyclic, widest := map[*jsonschema.Schema]int{}, false, 0
	// A schema's width is how many apply to one value through it. It is 0 while being found.
	var width func(*jsonschema.Schema) int
	width = func(s *jsonschema.Schema) int {
		n, seen := widths[s]
		if seen || s == nil {
			cyclic = cyclic || seen && n == 0
			return n
		}
		widths[s], n = 0, 1
		for _, sub := range inPlace(s) {
			n = min(n+width(sub), baseSteps)
		}
		widths[s] = n
		return n
	}
	for s := range all {
		widest = max(widest, width(s))
	}
	switch {
	case cyclic:
		return errors.New("a $ref leads back to itself without going deeper into the value")
	case widest == baseSteps:
		return errors.New("checking one value takes too many steps; look for alternatives that multiply through $ref")
	}
	return nil
}

// validate returns how a value, written in size bytes, first breaks the schema, or nil.
func (v *validator) validate(value any, size int) *violation {
	if failure, ended := v.within(baseSteps+stepsPerByte*size, v.schema, value); ended && failure == nil {
		return nil
	} else if ended {
		return new(firstViolation(failure))
	}
	// Unless references multiply them, each subschema meets each byte at most once.
	perByte := min(stepsPerByte+len(v.metered), maxStepsPerByte)
	switch failure, ended := v.within(baseSteps+perByte*size, v.opposite, value); {
	case !ended:
		return &violation{problem: errTooCostly.Error()}
	case failure == nil:
		return &violation{problem: "breaks the schema, and is too long to say where"}
	}
	return nil
}

// within applies a schema, and reports whether that ended within some steps.
func (v *validator) within(steps int, s *jsonschema.Schema, value any) (failure *jsonschema.ValidationError, ended bool) {
	defer func() {
		if p := recover(); p != nil {
			if err, _ := p.(error); !errors.Is(err, errTooCostly) {
				panic(p)
			}
		}
	}()
	v.stepsLeft = steps
	failure, _ = errors.AsType[*jsonschema.ValidationError](s.Validate(value))
	return failure, true
}

// A violation is a problem at a JSON Pointer.
type violation struct{ path, problem string }

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// firstViolation returns the violation that is least by path and then by
// wording. The library finds them in map order.
func firstViolation(e *jsonschema.ValidationError) violation {
	found := violations(nil, e)
	first := slices.MinFunc(found, comparePaths).InstanceLocation
	var v violation
	for _, step := range first {
		v.path += "/" + pointerEscaper.Replace(step)
	}
	printer := message.NewPrinter(language.English)
	for _, e := range found {
		if !slices.Equal(e.InstanceLocation, first) {
			continue
		}
		if extra, ok := e.ErrorKind.(*kind.AdditionalProperties); ok {
			slices.Sort(extra.Properties)
		}
		if problem := e.ErrorKind.LocalizedString(printer); v.problem == "" || problem < v.problem {
			v.problem = problem
		}
	}
	return v
}

// violations appends the errors in e that are more than a heading for others.
// A failed anyOf counts as one, since none of its branches alone is at fault.
func violations(found []*jsonschema.ValidationError, e *jsonschema.ValidationError) []*jsonschema.ValidationError {
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			found = violations(found, cause)
		}
		return found
	}
	return append(found, e)
}

// comparePaths puts shorter steps first, so that item 2 precedes item 10.
func comparePaths(a, b *jsonschema.ValidationError) int {
	return slices.CompareFunc(a.InstanceLocation, b.InstanceLocation, func(x, y string) int {
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
}

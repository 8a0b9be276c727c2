package records

import (
	"errors"
	"fmt"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
)

// A jsonReader reads objects that follow one another, on a line each or not,
// or that are the elements of an array. It finds where an object ends by its
// brackets alone, and leaves the rest of the syntax to jsonx.
type jsonReader struct {
	*Source
	*cursor

	indent     int  // of the line that the row starts on
	arrayLine  int  // where the array that the cursor is in began, or 0
	wrapped    bool // that array is the value of {"groups": …}
	wantsComma bool // the last thing in the array was an element
	loose      bool // an object was read outside any array
	byLine     bool // the last such object took one line
}

func (j *jsonReader) all(yield func(Record, error) bool) {
	for first := true; j.seekRow(); first = false {
		r, err := j.readRow()
		if err != nil && j.at(0) == eof && j.failure(nil) != nil {
			break // the row is not at fault
		}
		if first && err == nil {
			if rows := j.unwrap(r); rows != nil {
				for _, fields := range rows {
					if !yield(Record{Line: r.Line, Fields: fields}, nil) {
						return
					}
				}
				continue
			}
		}
		if !yield(r, err) {
			return
		}
	}
	var unclosed error
	if j.arrayLine > 0 {
		unclosed = fmt.Errorf("the JSON array that starts on line %d never closes: the file is cut short, or a bracket or quote is missing", j.arrayLine)
	}
	if err := j.failure(unclosed); err != nil {
		yield(Record{}, err)
	}
}

// seekRow moves past what stands between rows, and reports whether one follows.
func (j *jsonReader) seekRow() bool {
	for {
		line := j.begin()
		switch b := j.at(0); {
		case b == eof:
			return false
		case b == '\n':
			j.pos++
			j.indent = j.past(0, " \t")
			j.pos += j.indent
		case b == ' ' || b == '\t' || b == '\r':
			j.pos++
		case b == ',':
			j.pos++
			j.wantsComma = false
		case b == ']':
			j.pos++
			if j.wrapped {
				j.skipValue(1)
			}
			j.arrayLine, j.wrapped = 0, false
		case j.has(0, bom):
			j.pos += len(bom)
		case j.has(0, fence):
			j.skipLine()
		case j.arrayLine > 0:
			if j.wantsComma && j.indent == 0 && b == '{' {
				j.arrayLine = 0 // JSON Lines, whose first line only looked like an array
			}
			return true
		case !j.loose && j.enterArray():
			j.arrayLine, j.wantsComma = line, false
		default:
			return true
		}
	}
}

const jsonSpace = " \t\r\n"

// enterArray moves into an array of rows, if one starts at the cursor.
func (j *jsonReader) enterArray() bool {
	if j.at(0) == '[' {
		// Another list is more likely a stray line than the whole data set.
		i := j.past(1, " \t")
		if j.has(i, "null") || isIn(j.at(i), "{]\n") {
			j.pos++
			return true
		}
		return false
	}
	i := 0
	for _, token := range []string{"{", `"groups"`, ":", "["} {
		if !j.has(i, token) {
			return false
		}
		i = j.past(i+len(token), jsonSpace)
	}
	if j.wrapped = j.at(i) == '{'; j.wrapped {
		j.pos += i
	}
	return j.wrapped
}

// unwrap returns the rows in an object such as {"meta": …, "data": [rows]}.
// Unlike an array of groups, it has been read whole.
func (j *jsonReader) unwrap(r Record) (rows []map[string]any) {
	var key string
	for name, v := range r.Fields {
		objects := objectsIn(v)
		if j.opts.Expects(name) || objects != nil && rows != nil {
			return nil
		}
		if objects != nil {
			key, rows = name, objects
		}
	}
	if rows == nil || j.at(j.past(0, jsonSpace)) != eof {
		return nil
	}
	j.notef("read the rows from the list %q", key)
	return rows
}

// objectsIn returns the items of v if it is a list of objects.
func objectsIn(v any) (objects []map[string]any) {
	list, _ := v.([]any)
	for _, item := range list {
		object, ok := item.(map[string]any)
		if !ok {
			return nil
		}
		objects = append(objects, object)
	}
	return objects
}

func (j *jsonReader) readRow() (Record, error) {
	line := j.begin()
	j.wantsComma = true
	whole := j.skipValue(0) && j.size() > 0 && j.endsCleanly()
	oneLine := j.lineNow() == line
	if whole {
		r, err := j.parseRow(line)
		if err == nil && j.arrayLine == 0 {
			j.loose, j.byLine = true, oneLine
		}
		if err == nil || oneLine || j.size() > j.limit {
			return r, err
		}
	}
	j.skipBrokenRow(oneLine)
	return j.parseRow(line)
}

// parseRow parses the text from the start of the row to the cursor.
func (j *jsonReader) parseRow(line int) (Record, error) {
	text, fits := j.row()
	if !fits {
		return Record{}, j.opts.tooLarge(line, j.lineNow())
	}
	if err := checkUTF8(line, text); err != nil {
		return Record{}, err
	}
	v, err := jsonx.Options{MaxDepth: j.opts.MaxDepth}.Parse(text)
	if syntax, ok := errors.AsType[*jsonx.Error](err); ok {
		return Record{}, invalidJSON(line, text, syntax)
	}
	fields, ok := v.(map[string]any)
	if !ok {
		return Record{}, &assay.RowError{Line: line, Cause: "not an object", Detail: fmt.Sprintf("found %.40s, want a row such as {\"name\": value}", strings.Join(strings.Fields(text), " "))}
	}
	return Record{Line: line, Fields: fields, json: text}, nil
}

func invalidJSON(line int, text string, err *jsonx.Error) *assay.RowError {
	if err.TooDeep {
		return &assay.RowError{Line: line, Cause: "nested too deeply", Detail: err.Problem + "; raise --max-depth"}
	}
	detail := err.Error()
	if later := strings.Count(text[:err.Offset], "\n"); later > 0 {
		detail = fmt.Sprintf("%s on line %d", err.Problem, line+later)
	}
	switch rest := text[err.Offset:]; {
	case rest == "":
		detail += "; the row is cut short, or a line break in its text is not written as \\n"
	case rest[0] == '\'' || strings.HasPrefix(rest, "None") || strings.HasPrefix(rest, "True") || strings.HasPrefix(rest, "False"):
		detail += "; this looks like Python, so write rows with json.dumps"
	}
	return &assay.RowError{Line: line, Cause: "invalid JSON", Detail: detail}
}

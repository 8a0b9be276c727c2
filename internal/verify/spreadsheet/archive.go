package spreadsheet

import (
	"archive/zip"
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// The limits on one workbook. Those on XML count only the parts that are read.
const (
	maxFile     = 32 << 20
	maxXML      = 64 << 20
	maxToken    = 1 << 20
	maxElements = 4_000_000
)

// An archive is the zip file of a workbook, which a model's program may have written.
type archive struct {
	parts           map[string]*zip.File // by name, in lower case
	bytes, elements int                  // read so far
}

func openArchive(data string) (*archive, error) {
	r, err := zip.NewReader(strings.NewReader(data), int64(len(data)))
	if r == nil {
		return nil, fmt.Errorf("it is no .xlsx file (%w)", err)
	}
	a := &archive{parts: map[string]*zip.File{}}
	for _, f := range r.File {
		a.parts[strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/"))] = f
	}
	return a, nil
}

// An element is the start or the end of an XML element, without its namespace.
type element struct {
	name  string
	end   bool
	attrs []xml.Attr // at the start
	text  string     // at the end: what follows the last tag
}

func (e element) attr(name string) string {
	for _, a := range e.attrs {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// index returns an attribute that is a whole number, or else 0.
func (e element) index(name string) int {
	n, _ := strconv.Atoi(e.attr(name))
	return max(n, 0)
}

// scan shows a part's elements to visit. It keeps no stack, so nesting costs nothing.
func (a *archive) scan(name string, visit func(element) error) error {
	part := a.parts[strings.ToLower(name)]
	if part == nil {
		return fmt.Errorf("it has no part %q", name)
	}
	// Package zip holds a part to the size that it declares.
	if part.UncompressedSize64 > uint64(maxXML-a.bytes) {
		return fmt.Errorf("it unpacks to over %d MiB", maxXML>>20)
	}
	a.bytes += int(part.UncompressedSize64)
	r, err := part.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	window := &io.LimitedReader{R: r}
	decoder := xml.NewDecoder(bufio.NewReader(window))
	var content []byte
	for depth := 0; err == nil; {
		window.N = maxToken
		var token xml.Token
		if token, err = decoder.RawToken(); window.N == 0 {
			return fmt.Errorf("it has a tag or text of over %d MiB", maxToken>>20)
		} else if errors.Is(err, io.EOF) && depth == 0 {
			return nil
		}
		switch t := token.(type) {
		case xml.StartElement:
			if a.elements++; a.elements > maxElements {
				return fmt.Errorf("it has over %d million XML elements", maxElements/1_000_000)
			}
			depth, content, err = depth+1, content[:0], visit(element{name: t.Name.Local, attrs: t.Attr})
		case xml.EndElement:
			depth, content, err = depth-1, content[:0], visit(element{name: t.Name.Local, end: true, text: string(content)})
		case xml.CharData:
			content = append(content, t...)
		}
	}
	return fmt.Errorf("%q: %w", name, err)
}

// A richText gathers the runs of a string, without their phonetic guides.
type richText struct {
	runs     strings.Builder
	phonetic bool
}

func (r *richText) visit(e element) {
	if e.name == "rPh" {
		r.phonetic = !e.end
	} else if e.name == "t" && !r.phonetic {
		r.runs.WriteString(e.text)
	}
}

func (r *richText) take() string {
	defer r.runs.Reset()
	return r.runs.String()
}

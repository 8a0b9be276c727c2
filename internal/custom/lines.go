package custom

import "bytes"

// A lineWriter hands on the lines written to it that are not empty, and breaks
// one that grows past the limit. A line is valid only during emit.
type lineWriter struct {
	limit int
	emit  func([]byte)
	line  []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if w.line = append(w.line, piece...); piece[len(piece)-1] == '\n' || len(w.line) >= w.limit {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if line := bytes.TrimRight(w.line, "\r\n"); len(line) > 0 {
		w.emit(line)
	}
	w.line = w.line[:0]
}

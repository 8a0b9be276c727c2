package mock

import (
	"hash/crc32"
	"net/http"
	"slices"
	"strings"
	"unicode"
)

// embeddings plays OpenAI's route, listing the vectors last first, as a server may.
func (s *Server) embeddings(w http.ResponseWriter, request *Request) {
	inputs, ok := request.Fields["input"].([]any)
	if !ok {
		inputs = []any{request.Fields["input"]}
	}
	embed := s.Embed
	if embed == nil {
		embed = countWords
	}
	var data []object
	for i, input := range slices.Backward(inputs) {
		text, _ := input.(string)
		if text == "" {
			refuse(w, http.StatusBadRequest, "invalid_request_error", "an input is empty")
			return
		}
		if s.Context > 0 && len(text)/4 > s.Context {
			refuse(w, http.StatusBadRequest, "context_length_exceeded", "an input is over the maximum context length")
			return
		}
		data = append(data, object{"index": i, "embedding": embed(text)})
	}
	respond(w, object{"data": data})
}

// countWords embeds a text so that texts which share words are near each other.
func countWords(text string) []float64 {
	vector := make([]float64, 128)
	vector[0] = 0.01 // A text without words still has a direction.
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		vector[crc32.ChecksumIEEE([]byte(word))%uint32(len(vector))]++
	}
	return vector
}

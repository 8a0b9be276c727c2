package mock

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
)

// classify plays vLLM's route for a request with "input" or "messages", and SGLang's for one with "text".
func (s *Server) classify(w http.ResponseWriter, request *Request) {
	text := request.Prompt()
	for _, key := range []string{"input", "text"} {
		if list, ok := request.Fields[key].([]any); ok && len(list) > 0 {
			text = fmt.Sprint(list[0])
		} else if single, ok := request.Fields[key].(string); ok {
			text = single
		}
	}
	score := request.rand().NormFloat64()
	if s.Classify != nil {
		score = s.Classify(text)
	}
	switch isSGLang := s.has(SGLang) || s.Lenient && request.Fields["text"] != nil; {
	case isSGLang != (request.Fields["text"] != nil):
		refuse(w, http.StatusBadRequest, "invalid_request_error", "a required field is absent")
	case isSGLang:
		respond(w, []object{{"embedding": []float64{score}}})
	case request.Fields["use_activation"] != false:
		respond(w, object{"data": []object{{"index": 0, "probs": []float64{1 / (1 + math.Exp(-score))}}}})
	default:
		respond(w, object{"data": []object{{"index": 0, "probs": []float64{score}}}})
	}
}

// rerank plays llama.cpp's route, which lists the documents best first.
func (s *Server) rerank(w http.ResponseWriter, request *Request) {
	query, ok := request.Fields["query"].(string)
	documents, _ := request.Fields["documents"].([]any)
	if !ok || len(documents) == 0 {
		refuse(w, http.StatusBadRequest, "invalid_request_error", "a required field is absent")
		return
	}
	type result struct {
		Index int     `json:"index"`
		Score float64 `json:"relevance_score"`
	}
	results, rng := make([]result, len(documents)), request.rand()
	for i, document := range documents {
		results[i] = result{i, rng.NormFloat64()}
		if s.Classify != nil {
			results[i].Score = s.Classify(fmt.Sprint(query, "\n", document))
		}
	}
	slices.SortStableFunc(results, func(a, b result) int { return cmp.Compare(b.Score, a.Score) })
	respond(w, object{"results": results})
}

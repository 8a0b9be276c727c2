// Package relevance is RAG-Match's judge.
package relevance

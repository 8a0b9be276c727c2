package claims

import (
	"fmt"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// maxDocumentBytes bounds the documents of one row, at about a million tokens.
const maxDocumentBytes = 4 << 20

func readDocuments(g *assay.Group, column string) ([]string, error) {
	v, _ := g.Field(column)
	documents, size := reward.Documents(v), 0
	for _, d := range documents {
		size += len(d)
	}
	switch {
	case size == 0:
		return nil, fmt.Errorf("no documents: found nothing in the column %q; give text or a list there, or name another with documents_field", column)
	case size > maxDocumentBytes:
		return nil, fmt.Errorf("bad documents: %q holds %d bytes, over the limit of 4 MiB; keep only what the policy was shown", column, size)
	}
	return documents, nil
}

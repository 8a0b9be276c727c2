package instructions

// What the tests outside the package need.
var (
	Rules          = rules
	PunktSentences = punktSentences
	Sentences      = sentences
	Words          = words
)

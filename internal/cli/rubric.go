package cli

type rubricCommand struct {
}
